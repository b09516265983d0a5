#include "visit/door.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>

#include "util/alloc.h"

static bool watch(const struct door *door, int fd)
{
    return epoll_ctl(door->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) == 0;
}

bool door_open(struct door *door, struct error *error)
{
    door->idle_count = 0;
    door->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    door->events = epoll_create1(EPOLL_CLOEXEC);
    bool has_key = getrandom(&door->key, sizeof door->key, 0) == sizeof door->key;
    struct sockaddr_un address = door_address(door->key);
    if (has_key && bind(door->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(door->listener, SOMAXCONN) == 0 && watch(door, door->listener))
        return true;
    error_set(error, "cannot open a socket for the agent: %m");
    door_close(door);
    return false;
}

/* The caller of this owns the connection then. */
static struct door_idle take_idle(struct door *door, size_t index)
{
    struct door_idle taken = door->idle[index];
    epoll_ctl(door->events, EPOLL_CTL_DEL, taken.connection, NULL);
    memmove(&door->idle[index], &door->idle[index + 1], (--door->idle_count - index) * sizeof *door->idle);
    return taken;
}

void door_close(struct door *door)
{
    while (door->idle_count) close(take_idle(door, 0).connection);
    cleanup_close(&door->listener);
    cleanup_close(&door->events);
}

/* An agent makes one connection at a time. So a process that makes more pushes out its own, and no other's. */
static void make_room(struct door *door, pid_t pid)
{
    if (door->idle_count < DOOR_MOST_IDLE) return;
    size_t index = 0;
    while (index < DOOR_MOST_IDLE && door->idle[index].pid != pid) index++;
    close(take_idle(door, index < DOOR_MOST_IDLE ? index : 0).connection);
}

static void accept_one(struct door *door)
{
    AUTO_CLOSE int connection = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (connection < 0 || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
    make_room(door, peer.pid);
    if (watch(door, connection)) door->idle[door->idle_count++] = (struct door_idle){TAKE_FD(connection), peer.pid};
}

static bool hear(struct door *door, int fd, struct door_caller *caller)
{
    size_t index = 0;
    while (door->idle[index].connection != fd) index++;
    struct door_idle idle = take_idle(door, index);
    AUTO_CLOSE int connection = idle.connection;
    if (recv(connection, &caller->knock, sizeof caller->knock, 0) != sizeof caller->knock ||
        caller->knock.secret != door->key.secret)
        return false;
    caller->pid = idle.pid;
    caller->connection = TAKE_FD(connection);
    return true;
}

bool door_next_caller(struct door *door, struct door_caller *caller)
{
    enum {
        MOST_STEPS = 16
    };
    struct epoll_event event;
    for (int step = 0; step < MOST_STEPS && epoll_wait(door->events, &event, 1, 0) == 1; step++) {
        if (event.data.fd == door->listener)
            accept_one(door);
        else if (hear(door, event.data.fd, caller))
            return true;
    }
    return false;
}

void door_answer(const struct door_caller *caller, int region_fd)
{
    struct door_answer answer;
    door_answer_init(&answer);
    struct cmsghdr *rights = (struct cmsghdr *)answer.control;
    *rights =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof region_fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &region_fd, sizeof region_fd);
    sendmsg(caller->connection, &answer.message, MSG_NOSIGNAL);
}
