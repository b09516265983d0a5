#include "session/atomic_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "session/output_name.h"
#include "util/alloc.h"
#include "util/message.h"

enum {
    MOST_NAMES = 100000 /* every rank of a large MPI job may ask for the same name */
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
    if (file->temporary) dir_entry_remove(&file->entry, file->temporary);
    errno = saved;
    cleanup_close(&file->fd);
    cleanup_close(&file->old_fd);
    dir_entry_deinit(&file->entry);
    free(TAKE(file->temporary));
    free(TAKE(file->wanted));
    free(TAKE(file->path));
}

/* A file that pyprof was started with may be a log, so it is added to and never replaced. */
static bool open_inherited(struct atomic_file *file, file_handle inherited, struct error *cause)
{
    file->is_stream = true;
    file->fd = file_share_for_writing(inherited);
    if (file->fd < 0 && errno == EBADF) return error_set(cause, "it is closed, or open only for reading");
    return file->fd >= 0 || error_set(cause, "%m");
}

static bool open_special(struct atomic_file *file, struct error *cause)
{
    file->is_stream = true;
    file->fd = dir_entry_open(&file->entry, OPEN_STREAM);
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

/* A pipe, a device or another process's open file: renaming cannot replace it. */
static bool is_special(const struct atomic_file *file)
{
    const struct dir_entry *entry = &file->entry;
    return may_replace(file) && entry->exists && (entry->is_magic_link || entry->info.kind != FILE_KIND_REGULAR);
}

static bool try_next_name(struct atomic_file *file, struct error *cause)
{
    cleanup_close(&file->old_fd);
    errno = EEXIST;
    if (++file->names_taken == MOST_NAMES) return error_set(cause, "%m");
    free(EXCHANGE(file->path, output_name_alternative(file->wanted, file->names_taken)));
    return look_up(file, cause);
}

static bool has_changed_since(file_handle fd, int64_t since)
{
    struct file_info info;
    return since && file_info_of(fd, &info) && info.changed_at > since;
}

/* Moves on to a name that is free, or whose file may be replaced. Under REPLACES_OLD, `old_fd` then locks that file. */
static bool find_name(struct atomic_file *file, struct error *cause)
{
    while (file->entry.exists) {
        if (may_replace(file)) {
            if (file->rules.replacement == REPLACES_ANY) return true;
            file->old_fd = dir_entry_open(&file->entry, OPEN_OLD_WITHOUT_WAITING);
            if (file->old_fd < 0) return error_set(cause, "%m");
            if (file_lock(file->old_fd) && !has_changed_since(file->old_fd, file->rules.since)) return true;
        }
        if (!try_next_name(file, cause)) return false;
    }
    return true;
}

static void report_other_name(const struct atomic_file *file)
{
    if (file->names_taken && file->rules.replacement != REPLACES_NONE)
        message_note("another run has taken '%s', so this one writes '%s'", file->wanted, file->path);
}

static enum open_mode mode_for_new_file(const struct atomic_file *file)
{
    return file->rules.is_private ? OPEN_NEW_PRIVATE : OPEN_NEW;
}

static bool create_temporary(struct atomic_file *file, struct error *cause)
{
    const struct file_info *replaced = file->entry.exists && may_replace(file) ? &file->entry.info : NULL;
    errno = EEXIST;
    for (unsigned number = 0; file->fd < 0 && errno == EEXIST && number < MOST_NAMES; number++) {
        AUTO_FREE char *name = alloc_printf(".pyprof-%d-%u", getpid(), number);
        file->fd = dir_entry_create_beside(&file->entry, name, mode_for_new_file(file), replaced);
        if (file->fd >= 0) file->temporary = TAKE(name);
    }
    return file->fd >= 0 || error_set(cause, "%m");
}

static bool probe(struct atomic_file *file, struct output_rules *rules, struct error *cause)
{
    file_handle inherited = output_name_inherited_file(file->path);
    if (inherited >= 0) return open_inherited(file, inherited, cause);
    if (!look_up(file, cause)) return false;
    const struct dir_entry *entry = &file->entry;
    errno = EISDIR;
    if (entry->exists && may_replace(file) && (entry->info.kind == FILE_KIND_FOLDER || !dir_entry_is_writable(entry)))
        return error_set(cause, "%m");
    if (is_special(file)) return true;
    struct file_info info;
    /* Writing a byte shows whether the disk is full. */
    if (!create_temporary(file, cause) || !atomic_file_write(file, "", 1, cause)) return false;
    if (file_info_of(file->fd, &info)) rules->since = info.changed_at;
    return true;
}

bool atomic_file_check(const char *path, struct output_rules *rules, struct error *error)
{
    CLEANUP(atomic_file_deinit) struct atomic_file file = closed_file(path, *rules);
    struct error cause;
    if (probe(&file, rules, &cause)) return true;
    const char *advice = errno == ENOENT   ? "create its folder first"
                         : errno == EMFILE ? "raise `ulimit -n`"
                                           : "choose another file with -o";
    if (strcmp(path, "-") == 0) return error_set(error, "cannot write to stdout: %s; %s", cause.message, advice);
    return error_set(error, "cannot write '%s': %s; %s", path, cause.message, advice);
}

/* Opens a stream, or finds a name for a file. */
static bool begin(struct atomic_file *file, const char *path, struct output_rules rules, struct error *cause)
{
    *file = closed_file(path, rules);
    file_handle inherited = output_name_inherited_file(path);
    if (inherited >= 0) return open_inherited(file, inherited, cause);
    return look_up(file, cause) && (is_special(file) ? open_special(file, cause) : find_name(file, cause));
}

/* Fails with EEXIST if another run has taken the name meanwhile. */
static bool open_in_place(struct atomic_file *file)
{
    const struct dir_entry *entry = &file->entry;
    file->is_new = !entry->exists;
    /* A file with hard links is unlinked and not emptied, so that its other names keep the old contents. */
    bool afresh = file->is_new || (entry->info.name_count > 1 && dir_entry_remove(entry, entry->name));
    AUTO_CLOSE file_handle fd = !afresh && file->old_fd >= 0
                                    ? TAKE_FD(file->old_fd)
                                    : dir_entry_open(entry, afresh ? mode_for_new_file(file) : OPEN_OLD);
    if (fd < 0) return false;
    if (!file_lock(fd))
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
    report_other_name(file);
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
    return dir_entry_rename_from(&file->entry, file->temporary, replaces);
}

bool atomic_file_commit(struct atomic_file *file, struct error *cause)
{
    if (!atomic_file_close(file, cause)) return false;
    while (!file->is_stream && !rename_into_place(file)) {
        if (errno != EEXIST) return error_set(cause, "%m");
        if (!try_next_name(file, cause) || !find_name(file, cause)) return false;
    }
    free(TAKE(file->temporary));
    report_other_name(file);
    return true;
}

bool atomic_file_write(struct atomic_file *file, const void *bytes, size_t size, struct error *cause)
{
    return file_write_all(file->fd, bytes, size) || error_set(cause, "%m");
}

enum atomic_file_state atomic_file_examine(struct atomic_file *file)
{
    struct file_info opened, named;
    if (file->is_stream || !file_info_of(file->fd, &opened)) return ATOMIC_FILE_INTACT;
    if (opened.size != lseek(file->fd, 0, SEEK_CUR)) return ATOMIC_FILE_OVERWRITTEN;
    if (file_info_at(file->path, &named) && file_is_same(&opened, &named)) return ATOMIC_FILE_INTACT;
    char *path = file_current_path(file->fd);
    if (path) free(EXCHANGE(file->path, path));
    return path ? ATOMIC_FILE_INTACT : ATOMIC_FILE_REMOVED;
}

static bool copy_contents(file_handle from, struct atomic_file *to, struct error *cause)
{
    char buffer[1 << 16];
    int64_t size;
    for (int64_t done = 0; (size = file_read_at(from, buffer, sizeof buffer, done)) > 0; done += size)
        if (!atomic_file_write(to, buffer, (size_t)size, cause)) return false;
    return size == 0 || error_set(cause, "%m");
}

bool atomic_file_restore(struct atomic_file *file, const char *path, struct error *cause)
{
    CLEANUP(atomic_file_deinit) struct atomic_file copy;
    if (!atomic_file_open(&copy, path, (struct output_rules){REPLACES_NONE, .is_private = true}, cause)) return false;
    bool copied = copy_contents(file->fd, &copy, cause) && (file_redirect(file->fd, copy.fd) || error_set(cause, "%m"));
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
    struct file_info opened;
    if (!file->is_stream && atomic_file_examine(file) == ATOMIC_FILE_INTACT && file_info_of(file->fd, &opened) &&
        dir_entry_init(&entry, file->path, true, &cause) && entry.exists && file_is_same(&entry.info, &opened))
        dir_entry_remove(&entry, entry.name);
}
