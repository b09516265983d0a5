#include "platform/process_root.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "platform/linux/regular_file.h"
#include "util/alloc.h"
#include "util/map.h"
#include "util/text.h"

/* Without the namespace, the mounts below the folder would disappear with its last process. */
struct root_pin {
    int folder, mounts;
};

/* The inode is not enough: in another namespace, or bound to another place, a folder has other mounts below it. */
static uint64_t identify(pid_t thread, int handle)
{
    struct file_info folder;
    if (!file_info_of(handle, &folder)) return 0;
    AUTO_FREE char *place = proc_link(thread, "root");
    AUTO_FREE char *mounts = proc_link(thread, "ns/mnt");
    AUTO_FREE char *all = alloc_printf("%ju %ju %s %s", (uintmax_t)folder.device, (uintmax_t)folder.number,
                                       mounts ? mounts : "", place ? place : "");
    /* A process that is ending loses its root before its namespaces. If it still has the root, `mounts` was right. */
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
    process_list_threads(pid, &threads);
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

/* An O_PATH handle, or -1 if the process has ended or has changed its root. */
static int open_root(const struct process_root *root)
{
    if (root->is_ours) return proc_open(getpid(), "root", O_PATH | O_DIRECTORY);
    AUTO_CLOSE int handle = proc_open(root->thread, "root", O_PATH | O_DIRECTORY);
    return root->identity && identify(root->thread, handle) == root->identity ? TAKE_FD(handle) : -1;
}

struct root_pin *process_root_pin(const struct process_root *root)
{
    struct root_pin *pin = alloc_zeroed(1, sizeof *pin);
    pin->mounts = proc_open(root->thread, "ns/mnt", O_RDONLY);
    pin->folder = open_root(root);
    return pin;
}

void process_root_unpin(struct root_pin *pin)
{
    cleanup_close(&pin->folder);
    cleanup_close(&pin->mounts);
    free(pin);
}

file_handle process_root_open_pinned(const struct process_root *root, const struct root_pin *pin, const char *path)
{
    AUTO_CLOSE int live = pin ? -1 : open_root(root);
    return regular_file_open_as(&root->user, pin ? pin->folder : live, path);
}

file_handle process_root_open(const struct process_root *root, const char *path)
{
    return process_root_open_pinned(root, NULL, path);
}

const char *process_root_inner_path(const struct process_root *root, const char *path)
{
    if (root->is_ours) return path;
    AUTO_FREE char *place = proc_link(root->thread, "root");
    if (!place || !text_starts_with(path, place)) return NULL;
    const char *inner = strcmp(place, "/") == 0 ? path : path + strlen(place);
    return *inner == '/' || !*inner ? inner : NULL;
}

char *process_root_current_folder(const struct process_root *root)
{
    AUTO_FREE char *outer = proc_link(root->thread, "cwd");
    const char *inner = outer ? process_root_inner_path(root, outer) : NULL;
    return inner ? alloc_string(inner) : NULL;
}

bool process_root_file_info(pid_t pid, const char *path, struct file_info *info)
{
    AUTO_FREE char *outer = alloc_printf("/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
    return file_info_at(outer, info);
}

bool process_root_has_file(pid_t pid, const char *path)
{
    bool absolute = *path == '/';
    AUTO_CLOSE int base = proc_open(pid, absolute ? "root" : "cwd", O_PATH | O_DIRECTORY);
    if (base < 0) base = open(absolute ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int found = regular_file_locate(base, path + strspn(path, "/"), absolute);
    return found >= 0;
}
