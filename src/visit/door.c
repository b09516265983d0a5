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

void door_close(struct door *door)
{
    cleanup_close(&door->listener);
    cleanup_close(&door->events);
}

static void accept_one(const struct door *door)
{
    int connection = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection >= 0 && !watch(door, connection)) close(connection);
}

static bool hear(const struct door *door, int fd, struct door_caller *caller)
{
    AUTO_CLOSE int connection = fd;
    epoll_ctl(door->events, EPOLL_CTL_DEL, connection, NULL);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (recv(connection, &caller->knock, sizeof caller->knock, 0) != sizeof caller->knock ||
        caller->knock.secret != door->key.secret || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    caller->pid = peer.pid;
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
