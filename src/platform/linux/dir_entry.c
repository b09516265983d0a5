#include "platform/linux/dir_entry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Takes the first name off `*rest`, and looks at it. `*link` is then open if it is a link, so that it cannot change. */
static bool take_name(struct dir_entry *entry, char **rest, int *link)
{
    if (**rest == '/' && !enter(entry, "/", 0)) return false;
    const char *name = *rest + strspn(*rest, "/"), *end = strchrnul(name, '/');
    free(EXCHANGE(entry->name, *name ? alloc_check(strndup(name, (size_t)(end - name))) : alloc_string(".")));
    const char *next = end + strspn(end, "/");
    free(EXCHANGE(*rest, alloc_string(*end && !*next ? "." : next)));

    /* Not opened at once: that would not mount a folder that is mounted on demand, and takes a descriptor. */
    entry->exists = fstatat(entry->folder, entry->name, &entry->status, AT_SYMLINK_NOFOLLOW) == 0;
    if (!entry->exists || !S_ISLNK(entry->status.st_mode)) return entry->exists || errno == ENOENT;
    *link = openat(entry->folder, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return *link >= 0 && fstat(*link, &entry->status) == 0;
}

/* Other users are held to the kernel's rule for folders such as /tmp, fs.protected_symlinks. */
static bool may_follow(const struct dir_entry *entry)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    uid_t owner = entry->status.st_uid;
    struct stat folder;
    return owner == geteuid() || (geteuid() != 0 && fstat(entry->folder, &folder) == 0 &&
                                  ((folder.st_mode & shared) != shared || owner == folder.st_uid));
}

/* Puts what the link says in front of `*rest`. */
static bool expand_link(int link, char **rest)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(link, "", target, sizeof target);
    if (size < 0) return false;
    free(EXCHANGE(*rest, alloc_printf("%.*s%s%s", (int)size, target, **rest ? "/" : "", *rest)));
    return true;
}

static bool follow_proc_link(struct dir_entry *entry, const char *rest)
{
    if (*rest) return enter(entry, entry->name, 0);
    entry->is_proc_link = true;
    return fstatat(entry->folder, entry->name, &entry->status, 0) == 0;
}

bool dir_entry_init(struct dir_entry *entry, const char *path, bool follows_last, struct error *cause)
{
    *entry = (struct dir_entry){.folder = AT_FDCWD};
    AUTO_FREE char *rest = alloc_string(path);
    errno = ENOENT;
    bool sound = *path && (*path == '/' || enter(entry, ".", 0));
    for (int links = 0; sound && *rest;) {
        AUTO_CLOSE int link = -1;
        sound = take_name(entry, &rest, &link);
        if (!sound || (!*rest && (link < 0 || !follows_last))) break;
        if (link < 0) {
            sound = enter(entry, entry->name, O_NOFOLLOW);
        } else if (!may_follow(entry)) {
            errno = EACCES;
            return error_set(cause, "'%s' is a symbolic link of another user (uid %u), who could aim it at any file",
                             entry->name, entry->status.st_uid);
        } else {
            errno = ELOOP;
            sound =
                ++links <= MOST_LINKS && (is_in_proc(entry) ? follow_proc_link(entry, rest) : expand_link(link, &rest));
        }
    }
    return sound || error_set(cause, "%m");
}

void dir_entry_deinit(struct dir_entry *entry)
{
    cleanup_close(&entry->folder);
    free(TAKE(entry->name));
}

int dir_entry_open(const struct dir_entry *entry, int flags, mode_t mode)
{
    return openat(entry->folder, entry->name, flags | O_CLOEXEC | O_NOCTTY | (entry->is_proc_link ? 0 : O_NOFOLLOW),
                  mode);
}

bool dir_entry_rename_to(const struct dir_entry *entry, const char *old_name, bool replaces)
{
    if (!replaces) {
        if (renameat2(entry->folder, old_name, entry->folder, entry->name, RENAME_NOREPLACE) == 0) return true;
        /* Not every file system has that flag, but each can create a file only if it is new. */
        AUTO_CLOSE int placeholder = dir_entry_open(entry, O_WRONLY | O_CREAT | O_EXCL, 0);
        if (placeholder < 0) return false;
    }
    return renameat(entry->folder, old_name, entry->folder, entry->name) == 0;
}
