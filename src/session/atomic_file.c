#include "session/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "platform/linux/signals.h"
#include "session/output_name.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/text.h"

enum {
    MOST_NAMES = 100000 /* each rank of a large job may want the same */
};

static struct atomic_file closed_file(const char *path, struct output_rules rules)
{
    return (struct atomic_file){.path = alloc_string(path),
                                .fd = -1,
                                .entry.folder = -1,
                                .old_fd = -1,
                                .rules = rules,
                                .wanted = alloc_string(path)};
}

void atomic_file_deinit(struct atomic_file *file)
{
    if (!file->path) return;
    int saved = errno;
    if (file->temporary) unlinkat(file->entry.folder, file->temporary, 0);
    errno = saved;
    cleanup_close(&file->fd);
    cleanup_close(&file->old_fd);
    dir_entry_deinit(&file->entry);
    free(TAKE(file->temporary));
    free(TAKE(file->wanted));
    free(TAKE(file->path));
}

/* A descriptor's file, perhaps a log, must be added to and not replaced. */
static bool open_descriptor(struct atomic_file *file, int descriptor, struct error *cause)
{
    file->is_stream = true;
    int flags = fcntl(descriptor, F_GETFL);
    errno = EBADF;
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) return error_set(cause, "it is closed, or open only for reading");
    file->fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return file->fd >= 0 || error_set(cause, "%m");
}

/* A named pipe waits for its reader, and the user must be able to give up. */
static bool open_special(struct atomic_file *file, struct error *cause)
{
    file->is_stream = true;
    sigset_t endings = signals_only(SIGINT), before;
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &endings, &before);
    file->fd = dir_entry_open(&file->entry, O_WRONLY | O_APPEND | O_CREAT, DEFFILEMODE);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return file->fd >= 0 || error_set(cause, "%m");
}

static bool may_replace(const struct atomic_file *file)
{
    return file->rules.replacement != REPLACES_NONE && !file->names_taken;
}

static bool look_up(struct atomic_file *file, struct error *cause)
{
    dir_entry_deinit(&file->entry);
    return dir_entry_init(&file->entry, file->path, may_replace(file), cause);
}

/* It cannot be replaced by renaming. */
static bool is_special(const struct atomic_file *file)
{
    const struct dir_entry *entry = &file->entry;
    return may_replace(file) && entry->exists && (entry->is_proc_link || !S_ISREG(entry->status.st_mode));
}

static bool try_next_name(struct atomic_file *file, struct error *cause)
{
    cleanup_close(&file->old_fd);
    errno = EEXIST;
    if (++file->names_taken == MOST_NAMES) return error_set(cause, "%m");
    free(EXCHANGE(file->path, output_name_alternative(file->wanted, file->names_taken)));
    return look_up(file, cause);
}

/* A file system without locks is no reason to fail. */
static bool lock(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static bool has_changed_since(int fd, struct timespec since)
{
    struct stat status;
    if (!since.tv_sec || fstat(fd, &status) != 0) return false;
    return status.st_ctim.tv_sec != since.tv_sec ? status.st_ctim.tv_sec > since.tv_sec
                                                 : status.st_ctim.tv_nsec > since.tv_nsec;
}

/* Moves on to a name that is free, or whose file may be replaced. Under REPLACES_OLD, `old_fd` then locks that file. */
static bool find_name(struct atomic_file *file, struct error *cause)
{
    while (file->entry.exists) {
        if (may_replace(file)) {
            if (file->rules.replacement == REPLACES_ANY) return true;
            file->old_fd = dir_entry_open(&file->entry, O_RDWR | O_NONBLOCK | O_CREAT, DEFFILEMODE);
            if (file->old_fd < 0) return error_set(cause, "%m");
            if (lock(file->old_fd) && !has_changed_since(file->old_fd, file->rules.since)) return true;
        }
        if (!try_next_name(file, cause)) return false;
    }
    return true;
}

static void tell_of_other_name(const struct atomic_file *file)
{
    if (file->names_taken && file->rules.replacement != REPLACES_NONE)
        message_note("another run has taken '%s', so this one writes '%s'", file->wanted, file->path);
}

static mode_t mode_for_new_file(const struct atomic_file *file)
{
    return file->rules.is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

static bool create_temporary(struct atomic_file *file, struct error *cause)
{
    const struct dir_entry *entry = &file->entry;
    bool inherits_mode = entry->exists && may_replace(file);
    mode_t mode = inherits_mode ? entry->status.st_mode & ACCESSPERMS : mode_for_new_file(file);
    errno = EEXIST;
    for (unsigned number = 0; file->fd < 0 && errno == EEXIST && number < MOST_NAMES; number++) {
        AUTO_FREE char *name = alloc_printf(".pyprof-%d-%u", getpid(), number);
        file->fd = openat(entry->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file->fd >= 0) file->temporary = TAKE(name);
    }
    if (file->fd < 0) return error_set(cause, "%m");
    if (inherits_mode) fchmod(file->fd, mode); /* whatever the umask */
    return true;
}

static bool probe(struct atomic_file *file, struct output_rules *rules, struct error *cause)
{
    int descriptor = output_name_descriptor(file->path);
    if (descriptor >= 0) return open_descriptor(file, descriptor, cause);
    if (!look_up(file, cause)) return false;
    const struct dir_entry *entry = &file->entry;
    errno = EISDIR;
    if (entry->exists && may_replace(file) &&
        (S_ISDIR(entry->status.st_mode) || faccessat(entry->folder, entry->name, W_OK, AT_EACCESS) != 0))
        return error_set(cause, "%m");
    if (is_special(file)) return true;
    struct stat status;
    /* The disk may be full. */
    if (!create_temporary(file, cause) || !atomic_file_write(file, "", 1, cause)) return false;
    if (fstat(file->fd, &status) == 0) rules->since = status.st_ctim;
    return true;
}

bool atomic_file_check(const char *path, struct output_rules *rules, struct error *error)
{
    CLEANUP(atomic_file_deinit) struct atomic_file file = closed_file(path, *rules);
    struct error cause;
    if (probe(&file, rules, &cause)) return true;
    const char *cure = errno == ENOENT   ? "create its folder first"
                       : errno == EMFILE ? "raise `ulimit -n`"
                                         : "choose another file with -o";
    if (strcmp(path, "-") == 0) return error_set(error, "cannot write to stdout: %s; %s", cause.message, cure);
    return error_set(error, "cannot write '%s': %s; %s", path, cause.message, cure);
}

/* Opens a stream, or finds a name for a file. */
static bool begin(struct atomic_file *file, const char *path, struct output_rules rules, struct error *cause)
{
    *file = closed_file(path, rules);
    int descriptor = output_name_descriptor(path);
    if (descriptor >= 0) return open_descriptor(file, descriptor, cause);
    return look_up(file, cause) && (is_special(file) ? open_special(file, cause) : find_name(file, cause));
}

/* Fails with EEXIST if another run came first. */
static bool open_in_place(struct atomic_file *file)
{
    const struct dir_entry *entry = &file->entry;
    file->is_new = !entry->exists;
    /* The file's other names keep what they hold. */
    bool afresh = file->is_new || (entry->status.st_nlink > 1 && unlinkat(entry->folder, entry->name, 0) == 0);
    AUTO_CLOSE int fd = afresh              ? dir_entry_open(entry, O_RDWR | O_CREAT | O_EXCL, mode_for_new_file(file))
                        : file->old_fd >= 0 ? TAKE_FD(file->old_fd)
                                            : dir_entry_open(entry, O_RDWR | O_CREAT, DEFFILEMODE);
    if (fd < 0) return false;
    if (!lock(fd))
        errno = EEXIST;
    else if (afresh || ftruncate(fd, 0) == 0)
        file->fd = TAKE_FD(fd);
    return file->fd >= 0;
}

bool atomic_file_open(struct atomic_file *file, const char *path, struct output_rules rules, struct error *cause)
{
    if (!begin(file, path, rules, cause)) return false;
    while (!file->is_stream && !open_in_place(file)) {
        if (errno != EEXIST) return error_set(cause, "%m");
        if (!try_next_name(file, cause) || !find_name(file, cause)) return false;
    }
    cleanup_close(&file->old_fd);
    dir_entry_deinit(&file->entry);
    tell_of_other_name(file);
    return true;
}

bool atomic_file_stage(struct atomic_file *file, const char *path, struct output_rules rules, struct error *cause)
{
    return begin(file, path, rules, cause) && (file->is_stream || create_temporary(file, cause));
}

/* A network file system can report a failed write only here. */
bool atomic_file_close(struct atomic_file *file, struct error *cause)
{
    return close(TAKE_FD(file->fd)) == 0 || error_set(cause, "%m");
}

static bool rename_into_place(struct atomic_file *file)
{
    bool replaces = may_replace(file) && (file->rules.replacement == REPLACES_ANY || file->old_fd >= 0);
    return dir_entry_rename_to(&file->entry, file->temporary, replaces);
}

bool atomic_file_commit(struct atomic_file *file, struct error *cause)
{
    if (!atomic_file_close(file, cause)) return false;
    while (!file->is_stream && !rename_into_place(file)) {
        if (errno != EEXIST) return error_set(cause, "%m");
        if (!try_next_name(file, cause) || !find_name(file, cause)) return false;
    }
    free(TAKE(file->temporary));
    tell_of_other_name(file);
    return true;
}

bool atomic_file_write(struct atomic_file *file, const void *bytes, size_t size, struct error *cause)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file->fd, (const char *)bytes + done, size - done));
        if (written < 0) return error_set(cause, "%m");
        done += (size_t)written;
    }
    return true;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_at(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && is_same_file(&status, file);
}

enum atomic_file_state atomic_file_examine(struct atomic_file *file)
{
    struct stat status;
    if (file->is_stream || fstat(file->fd, &status) != 0) return ATOMIC_FILE_INTACT;
    if (status.st_size != lseek(file->fd, 0, SEEK_CUR)) return ATOMIC_FILE_OVERWRITTEN;
    if (is_at(file->path, &status)) return ATOMIC_FILE_INTACT;
    AUTO_FREE char *link = alloc_printf("fd/%d", file->fd);
    AUTO_FREE char *path = proc_link(getpid(), link);
    /* NFS hides an open file that is removed under such a name. */
    if (!path || !is_at(path, &status) || text_starts_with(text_base_name(path), ".nfs")) return ATOMIC_FILE_REMOVED;
    free(EXCHANGE(file->path, alloc_string(path)));
    return ATOMIC_FILE_INTACT;
}

static bool copy_contents(int from, struct atomic_file *to, struct error *cause)
{
    char buffer[1 << 16];
    ssize_t size;
    for (off_t done = 0; (size = pread(from, buffer, sizeof buffer, done)) > 0; done += size)
        if (!atomic_file_write(to, buffer, (size_t)size, cause)) return false;
    return size == 0 || error_set(cause, "%m");
}

bool atomic_file_restore(struct atomic_file *file, const char *path, struct error *cause)
{
    CLEANUP(atomic_file_deinit) struct atomic_file copy;
    if (!atomic_file_open(&copy, path, (struct output_rules){REPLACES_NONE, .is_private = true}, cause)) return false;
    bool copied =
        copy_contents(file->fd, &copy, cause) && (dup3(copy.fd, file->fd, O_CLOEXEC) >= 0 || error_set(cause, "%m"));
    if (!copied) {
        atomic_file_remove(&copy);
        return false;
    }
    free(EXCHANGE(file->path, alloc_string(copy.path)));
    return true;
}

void atomic_file_remove(struct atomic_file *file)
{
    CLEANUP(dir_entry_deinit) struct dir_entry entry = {.folder = -1};
    struct error cause;
    struct stat status;
    if (!file->is_stream && atomic_file_examine(file) == ATOMIC_FILE_INTACT && fstat(file->fd, &status) == 0 &&
        dir_entry_init(&entry, file->path, true, &cause) && entry.exists && is_same_file(&entry.status, &status))
        unlinkat(entry.folder, entry.name, 0);
}
