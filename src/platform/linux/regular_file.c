#include "platform/linux/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MOST_LINKS = 40, /* as in the kernel */
    MOST_FOLDERS = 256,
};

/* Each path is first opened with O_PATH, which neither waits for a FIFO nor wakes a device. This opens that very file.
 */
static int reopen(int handle, uint64_t inode)
{
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) return -1;
    if (!S_ISREG(status.st_mode) || !status.st_size || (inode && status.st_ino != inode)) return -1;
    AUTO_FREE char *pinned = alloc_printf("/proc/self/fd/%d", handle);
    return open(pinned, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a lease on the file must not make us wait */
}

int regular_file_open(const char *path, uint64_t inode)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    return reopen(handle, inode);
}

int regular_file_open_in_root(pid_t pid, const char *path)
{
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    AUTO_CLOSE int handle = root < 0 ? -1 : regular_file_locate(root, path + strspn(path, "/"), true);
    return reopen(handle, 0);
}

/* A path that is being resolved one name at a time. The walk follows links and `..` itself, not the kernel. */
struct walk {
    VEC(int) handles; /* from the base down to where the walk stands */
    char *path;
    char *rest; /* within `path`; NULL at its end */
    int links;
    const struct file_user *user; /* who must be allowed to search each folder; may be NULL */
};

static void walk_up(struct walk *walk, size_t depth)
{
    while (walk->handles.count > depth) close(walk->handles.items[--walk->handles.count]);
}

static void walk_deinit(struct walk *walk)
{
    walk_up(walk, 0);
    VEC_FREE(&walk->handles);
    free(walk->path);
}

static bool walk_through_link(struct walk *walk, int link)
{
    char text[PATH_MAX];
    ssize_t size = readlinkat(link, "", text, sizeof text);
    if (size <= 0 || ++walk->links > MOST_LINKS) return false;
    if (*text == '/') walk_up(walk, 1);
    char *path = alloc_printf("%.*s%s%s", (int)size, text, walk->rest ? "/" : "", walk->rest ? walk->rest : "");
    free(EXCHANGE(walk->path, path));
    walk->rest = path;
    return true;
}

static bool walk_step(struct walk *walk, const char *name, bool base_is_root)
{
    if (*name && walk->user && !file_user_may_access(walk->user, VEC_LAST(&walk->handles), true)) return false;
    bool goes_up = strcmp(name, "..") == 0, stays = !*name || strcmp(name, ".") == 0;
    if (stays || (goes_up && base_is_root)) {
        if (goes_up) walk_up(walk, MAX(walk->handles.count - 1, 1));
        return true;
    }
    AUTO_CLOSE int handle = openat(VEC_LAST(&walk->handles), name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) return false;
    if (S_ISLNK(status.st_mode)) return base_is_root && walk_through_link(walk, handle);
    if (walk->rest && !S_ISDIR(status.st_mode)) return false;
    VEC_PUSH(&walk->handles, TAKE_FD(handle));
    return walk->handles.count <= MOST_FOLDERS;
}

static int locate_by_walking(int base, const char *path, bool base_is_root, const struct file_user *user)
{
    int start = openat(base, *path == '/' && !base_is_root ? "/" : ".", O_PATH | O_CLOEXEC);
    if (start < 0) return -1;
    CLEANUP(walk_deinit) struct walk walk = {.path = alloc_string(path), .user = user};
    VEC_PUSH(&walk.handles, start);
    for (walk.rest = walk.path; walk.rest;)
        if (!walk_step(&walk, strsep(&walk.rest, "/"), base_is_root)) return -1;
    return walk.handles.items[--walk.handles.count];
}

int regular_file_locate(int base, const char *path, bool base_is_root)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = base_is_root ? RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS : RESOLVE_NO_SYMLINKS};
    int handle = (int)syscall(SYS_openat2, base, path, &how, sizeof how);
    /* Linux before 5.6 lacks the call, older seccomp profiles forbid it, and a rename anywhere can make it give up. */
    bool is_refused = handle < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN);
    return is_refused ? locate_by_walking(base, path, base_is_root, NULL) : handle;
}

int regular_file_open_as(const struct file_user *user, int root, const char *path)
{
    if (root < 0) return -1;
    AUTO_CLOSE int handle =
        user->needs_no_check ? regular_file_locate(root, path, true) : locate_by_walking(root, path, true, user);
    return handle >= 0 && file_user_may_access(user, handle, false) ? reopen(handle, 0) : -1;
}
