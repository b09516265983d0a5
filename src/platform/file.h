/* Files, beyond what the C library does on every system. On failure errno says why. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * An open file, as the C library's read(), write(), lseek() and fdopen() take it; -1 for none. AUTO_CLOSE closes it.
 * A command that pyprof starts inherits no handle that platform/ has opened.
 */
typedef int file_handle;

enum file_kind {
    FILE_KIND_REGULAR,
    FILE_KIND_FOLDER,
    FILE_KIND_LINK,
    FILE_KIND_PIPE, /* or a socket: a write can wait for a reader */
    FILE_KIND_DEVICE,
};

struct file_info {
    uint64_t device, number; /* together they identify the file under any of its names */
    enum file_kind kind;
    int64_t size;
    int64_t changed_at; /* of its contents or attributes: nanoseconds since 1970, by the file system's clock */
    uint32_t name_count, owner, permissions; /* the last two mean something only to platform/ */
};

bool file_info_of(file_handle file, struct file_info *info);
bool file_info_at(const char *path, struct file_info *info);
/* The same for a name in an open folder. Without `follows_link`, it describes a symbolic link itself. */
bool file_info_in(file_handle folder, const char *name, bool follows_link, struct file_info *info);
bool file_is_same(const struct file_info *one, const struct file_info *other);

/* Returns how many bytes it read, or -1. The file's position stays where it is. */
int64_t file_read_at(file_handle file, void *bytes, size_t size, int64_t offset);
/* The contents, on the heap, with a zero byte after them. NULL if they exceed `most`, or fall short of the file's size.
 */
char *file_read_whole(file_handle file, int64_t most, size_t *size);
bool file_write_all(file_handle file, const void *bytes, size_t size);

/* Locks the file until it is closed, without waiting. False only if another holds the lock: a file system may have
 * none. */
bool file_lock(file_handle file);
/* A second handle for the same open file. Fails with EBADF unless it is open for writing. */
file_handle file_share_for_writing(file_handle file);
/* Closes the file behind `handle`, which from then on refers to the same open file as `replacement`. */
bool file_redirect(file_handle handle, file_handle replacement);
/* A handle whose only use is to be closed later, which makes room for another. */
file_handle file_reserve_handle(void);

/* The open file's present path, on the heap, even if it was renamed. NULL if it was removed. */
char *file_current_path(file_handle file);
/* The absolute path without links, on the heap; or NULL. */
char *file_real_path(const char *path);
/* The handle of this process that a path such as /dev/stderr or /dev/fd/3 stands for, or -1. It opens nothing. */
file_handle file_named_by(const char *path);
