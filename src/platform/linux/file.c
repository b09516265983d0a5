#include "platform/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/text.h"

static bool describe(const struct stat *status, struct file_info *info)
{
    mode_t mode = status->st_mode;
    enum file_kind kind = S_ISREG(mode)                      ? FILE_KIND_REGULAR
                          : S_ISDIR(mode)                    ? FILE_KIND_FOLDER
                          : S_ISLNK(mode)                    ? FILE_KIND_LINK
                          : S_ISFIFO(mode) || S_ISSOCK(mode) ? FILE_KIND_PIPE
                                                             : FILE_KIND_DEVICE;
    struct timespec time = status->st_ctim;
    int64_t changed_at = time.tv_sec < INT64_MAX / SECOND ? time.tv_sec * SECOND + time.tv_nsec : INT64_MAX;
    *info = (struct file_info){status->st_dev,  status->st_ino,    kind,
                               status->st_size, changed_at,        (uint32_t)status->st_nlink,
                               status->st_uid,  mode & ACCESSPERMS};
    return true;
}

bool file_info_of(file_handle file, struct file_info *info)
{
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 && describe(&status, info);
}

bool file_info_in(file_handle folder, const char *name, bool follows_link, struct file_info *info)
{
    struct stat status;
    return fstatat(folder, name, &status, follows_link ? 0 : AT_SYMLINK_NOFOLLOW) == 0 && describe(&status, info);
}

bool file_info_at(const char *path, struct file_info *info)
{
    return file_info_in(AT_FDCWD, path, true, info);
}

bool file_is_same(const struct file_info *one, const struct file_info *other)
{
    return one->device == other->device && one->number == other->number;
}

int64_t file_read_at(file_handle file, void *bytes, size_t size, int64_t offset)
{
    return pread(file, bytes, size, offset);
}

char *file_read_whole(file_handle file, int64_t most, size_t *size)
{
    struct file_info info;
    if (!file_info_of(file, &info) || info.size > most) return NULL;
    *size = (size_t)info.size;
    AUTO_FREE char *bytes = alloc_zeroed(*size + 1, 1);
    return read(file, bytes, *size) == info.size ? TAKE(bytes) : NULL;
}

bool file_write_all(file_handle file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, (const char *)bytes + done, size - done));
        if (written < 0) return false;
        done += (size_t)written;
    }
    return true;
}

bool file_lock(file_handle file)
{
    return flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

file_handle file_share_for_writing(file_handle file)
{
    int flags = fcntl(file, F_GETFL);
    errno = EBADF;
    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? -1 : fcntl(file, F_DUPFD_CLOEXEC, 0);
}

bool file_redirect(file_handle handle, file_handle replacement)
{
    return dup3(replacement, handle, O_CLOEXEC) >= 0;
}

file_handle file_reserve_handle(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

char *file_current_path(file_handle file)
{
    AUTO_FREE char *link = alloc_printf("fd/%d", file);
    AUTO_FREE char *path = proc_link(getpid(), link);
    struct file_info opened, named;
    if (!path || !file_info_of(file, &opened) || !file_info_at(path, &named)) return NULL;
    /* When an open file is removed, NFS renames it to .nfsNNNN instead. */
    return file_is_same(&opened, &named) && !text_starts_with(text_base_name(path), ".nfs") ? TAKE(path) : NULL;
}

char *file_real_path(const char *path)
{
    return realpath(path, NULL);
}

file_handle file_named_by(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    bool numbered = text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/");
    const char *name = text_base_name(path);
    return numbered && isdigit((unsigned char)*name) && access(path, F_OK) == 0 ? (int)strtol(name, NULL, 10) : -1;
}
