#include "platform/linux/process_root.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "platform/linux/regular_file.h"
#include "util/alloc.h"
#include "util/map.h"
#include "util/text.h"

/* The same folder can have other mounts below it: in another namespace, or where it is bound to another place. */
static uint64_t identify(pid_t thread, int handle)
{
    struct stat folder;
    if (handle < 0 || fstat(handle, &folder) != 0) return 0;
    AUTO_FREE char *place = proc_link(thread, "root");
    AUTO_FREE char *mounts = proc_link(thread, "ns/mnt");
    AUTO_FREE char *all = alloc_printf("%ju %ju %s %s", (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino,
                                       mounts ? mounts : "", place ? place : "");
    /* A process that ends meanwhile loses its namespaces after its root, so a second look at that tells. */
    AUTO_FREE char *still = proc_link(thread, "root");
    return still ? map_hash(all, strlen(all), 0) | 1 : 0;
}

static uint64_t identity_of(pid_t thread)
{
    AUTO_CLOSE int handle = proc_open(thread, "root", O_PATH | O_DIRECTORY);
    return identify(thread, handle);
}

static bool read_through(struct process_root *root, pid_t pid, pid_t thread)
{
    struct process_root seen = {.pid = pid, .thread = thread};
    if (!file_user_read(&seen.user, thread) || !(seen.identity = identity_of(thread))) return false;
    seen.is_ours = seen.identity == identity_of(getpid());
    *root = seen;
    return true;
}

bool process_root_read(struct process_root *root, pid_t pid)
{
    if (read_through(root, pid, pid)) return true;
    pid_list threads = {0};
    proc_threads(pid, &threads);
    bool is_read = false;
    VEC_EACH (thread, &threads) is_read = is_read || read_through(root, pid, *thread);
    VEC_FREE(&threads);
    return is_read;
}

struct process_root process_root_ours(pid_t pid)
{
    struct process_root root = {.pid = pid, .is_ours = true, .user = file_user_unknown()};
    root.user.needs_no_check |= pid < 0;
    return root;
}

int process_root_handle(const struct process_root *root)
{
    if (root->is_ours) return proc_open(getpid(), "root", O_PATH | O_DIRECTORY);
    AUTO_CLOSE int handle = proc_open(root->thread, "root", O_PATH | O_DIRECTORY);
    return root->identity && identify(root->thread, handle) == root->identity ? TAKE_FD(handle) : -1;
}

int process_root_open(const struct process_root *root, const char *path)
{
    AUTO_CLOSE int handle = process_root_handle(root);
    return regular_file_open_as(&root->user, handle, path);
}

const char *process_root_inner_path(const struct process_root *root, const char *path)
{
    if (root->is_ours) return path;
    AUTO_FREE char *place = proc_link(root->thread, "root");
    if (!place || !text_starts_with(path, place)) return NULL;
    const char *inner = strcmp(place, "/") == 0 ? path : path + strlen(place);
    return *inner == '/' || !*inner ? inner : NULL;
}
