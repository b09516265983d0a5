#include "platform/dir_entry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/alloc.h"

enum {
    MOST_LINKS = 40 /* the kernel's limit */
};

static bool enter(struct dir_entry *entry, const char *name, int flags)
{
    int inner = openat(entry->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    if (inner < 0) return false;
    cleanup_close(&entry->folder);
    entry->folder = inner;
    return true;
}

static bool is_in_proc(const struct dir_entry *entry)
{
    struct statfs system;
    return fstatfs(entry->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Moves the first name of `*rest` into the entry. A link is opened into `*link`, so that nobody can swap it. */
static bool take_name(struct dir_entry *entry, char **rest, int *link)
{
    if (**rest == '/' && !enter(entry, "/", 0)) return false;
    const char *name = *rest + strspn(*rest, "/"), *end = strchrnul(name, '/');
    free(EXCHANGE(entry->name, *name ? alloc_check(strndup(name, (size_t)(end - name))) : alloc_string(".")));
    const char *next = end + strspn(end, "/");
    free(EXCHANGE(*rest, alloc_string(*end && !*next ? "." : next)));

    /* Opening the name instead would take a descriptor, and would not mount a folder that is mounted on demand. */
    entry->exists = file_info_in(entry->folder, entry->name, false, &entry->info);
    if (!entry->exists || entry->info.kind != FILE_KIND_LINK) return entry->exists || errno == ENOENT;
    *link = openat(entry->folder, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return file_info_of(*link, &entry->info);
}

/* Root follows only its own links. Others get the kernel's rule for folders such as /tmp, fs.protected_symlinks. */
static bool may_follow(const struct dir_entry *entry)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    uid_t owner = entry->info.owner;
    struct stat folder;
    return owner == geteuid() || (geteuid() != 0 && fstat(entry->folder, &folder) == 0 &&
                                  ((folder.st_mode & shared) != shared || owner == folder.st_uid));
}

/* Puts the link's target in front of `*rest`. */
static bool expand_link(int link, char **rest)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(link, "", target, sizeof target);
    if (size < 0) return false;
    free(EXCHANGE(*rest, alloc_printf("%.*s%s%s", (int)size, target, **rest ? "/" : "", *rest)));
    return true;
}

/* Only the kernel can follow a link such as /proc/1/fd/2. */
static bool follow_proc_link(struct dir_entry *entry, const char *rest)
{
    if (*rest) return enter(entry, entry->name, 0);
    entry->is_magic_link = true;
    return file_info_in(entry->folder, entry->name, true, &entry->info);
}

bool dir_entry_init(struct dir_entry *entry, const char *path, bool follows_last, struct error *cause)
{
    *entry = (struct dir_entry){.folder = AT_FDCWD};
    AUTO_FREE char *rest = alloc_string(path);
    errno = ENOENT;
    bool is_ok = *path && (*path == '/' || enter(entry, ".", 0));
    for (int links = 0; is_ok && *rest;) {
        AUTO_CLOSE int link = -1;
        is_ok = take_name(entry, &rest, &link);
        if (!is_ok || (!*rest && (link < 0 || !follows_last))) break;
        if (link < 0) {
            is_ok = enter(entry, entry->name, O_NOFOLLOW);
        } else if (!may_follow(entry)) {
            errno = EACCES;
            return error_set(cause, "'%s' is a symbolic link of another user (uid %u), who could aim it at any file",
                             entry->name, entry->info.owner);
        } else {
            errno = ELOOP;
            is_ok =
                ++links <= MOST_LINKS && (is_in_proc(entry) ? follow_proc_link(entry, rest) : expand_link(link, &rest));
        }
    }
    return is_ok || error_set(cause, "%m");
}

void dir_entry_deinit(struct dir_entry *entry)
{
    cleanup_close(&entry->folder);
    free(TAKE(entry->name));
}

static mode_t new_permissions(enum open_mode mode)
{
    return mode == OPEN_NEW_PRIVATE ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

file_handle dir_entry_open(const struct dir_entry *entry, enum open_mode mode)
{
    /* Only with O_CREAT does the kernel refuse a file that another user planted in /tmp. */
    int flags = O_CREAT | O_CLOEXEC | O_NOCTTY | (entry->is_magic_link ? 0 : O_NOFOLLOW);
    if (mode == OPEN_NEW || mode == OPEN_NEW_PRIVATE) flags |= O_EXCL;
    if (mode == OPEN_OLD_WITHOUT_WAITING) flags |= O_NONBLOCK;
    if (mode != OPEN_STREAM) return openat(entry->folder, entry->name, flags | O_RDWR, new_permissions(mode));
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &endings, &before);
    int fd = openat(entry->folder, entry->name, flags | O_WRONLY | O_APPEND, DEFFILEMODE);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

bool dir_entry_is_writable(const struct dir_entry *entry)
{
    return faccessat(entry->folder, entry->name, W_OK, AT_EACCESS) == 0;
}

file_handle dir_entry_create_beside(const struct dir_entry *entry, const char *name, enum open_mode mode,
                                    const struct file_info *model)
{
    mode_t permissions = model ? model->permissions : new_permissions(mode);
    int fd = openat(entry->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
    if (fd >= 0 && model) fchmod(fd, permissions); /* whatever the umask */
    return fd;
}

bool dir_entry_rename_from(const struct dir_entry *entry, const char *name, bool replaces)
{
    if (!replaces) {
        if (renameat2(entry->folder, name, entry->folder, entry->name, RENAME_NOREPLACE) == 0) return true;
        /* Some file systems lack that flag. On all of them, creating a file exclusively claims its name. */
        AUTO_CLOSE int placeholder = dir_entry_create_beside(entry, entry->name, OPEN_NEW, &(struct file_info){0});
        if (placeholder < 0) return false;
    }
    return renameat(entry->folder, name, entry->folder, entry->name) == 0;
}

bool dir_entry_remove(const struct dir_entry *entry, const char *name)
{
    return unlinkat(entry->folder, name, 0) == 0;
}
