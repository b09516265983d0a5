#include "platform/linux/spawn.h"

#include <sys/socket.h>
#include <unistd.h>

#include "util/alloc.h"

bool spawn_with_channel(pid_t *pid, int *channel, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot create a socket: %m; check `ulimit -n`");
    AUTO_CLOSE int parent_end = ends[0];
    AUTO_CLOSE int child_end = ends[1];
    pid_t forked = fork();
    if (forked < 0) return error_set(error, "cannot start a process: %m; check `ulimit -u`");
    *pid = forked;
    *channel = forked ? TAKE_FD(parent_end) : TAKE_FD(child_end);
    return true;
}
