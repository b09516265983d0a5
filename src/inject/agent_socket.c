#include "inject/agent_socket.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>

#include "util/alloc.h"

static bool add_to_epoll(const struct agent_socket *agent_socket, int fd)
{
    return epoll_ctl(agent_socket->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) == 0;
}

bool agent_socket_open(struct agent_socket *agent_socket, struct error *error)
{
    agent_socket->idle_count = 0;
    agent_socket->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    agent_socket->events = epoll_create1(EPOLL_CLOEXEC);
    bool has_key = getrandom(&agent_socket->key, sizeof agent_socket->key, 0) == sizeof agent_socket->key;
    struct sockaddr_un address = agent_socket_address(agent_socket->key);
    if (has_key && bind(agent_socket->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(agent_socket->listener, SOMAXCONN) == 0 && add_to_epoll(agent_socket, agent_socket->listener))
        return true;
    error_set(error, "cannot open a socket for the agent: %m");
    agent_socket_close(agent_socket);
    return false;
}

/* Removes an idle connection from the list. The caller must close it. */
static struct agent_socket_idle take_idle(struct agent_socket *agent_socket, size_t index)
{
    struct agent_socket_idle taken = agent_socket->idle[index];
    epoll_ctl(agent_socket->events, EPOLL_CTL_DEL, taken.connection, NULL);
    memmove(&agent_socket->idle[index], &agent_socket->idle[index + 1],
            (--agent_socket->idle_count - index) * sizeof *agent_socket->idle);
    return taken;
}

void agent_socket_close(struct agent_socket *agent_socket)
{
    while (agent_socket->idle_count) close(take_idle(agent_socket, 0).connection);
    cleanup_close(&agent_socket->listener);
    cleanup_close(&agent_socket->events);
}

/* An agent makes one connection at a time. So a process that makes more evicts its own first, not another's. */
static void make_room(struct agent_socket *agent_socket, pid_t pid)
{
    if (agent_socket->idle_count < AGENT_SOCKET_MOST_IDLE) return;
    size_t index = 0;
    while (index < AGENT_SOCKET_MOST_IDLE && agent_socket->idle[index].pid != pid) index++;
    close(take_idle(agent_socket, index < AGENT_SOCKET_MOST_IDLE ? index : 0).connection);
}

static void accept_one(struct agent_socket *agent_socket)
{
    AUTO_CLOSE int connection = accept4(agent_socket->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (connection < 0 || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
    make_room(agent_socket, peer.pid);
    if (add_to_epoll(agent_socket, connection))
        agent_socket->idle[agent_socket->idle_count++] = (struct agent_socket_idle){TAKE_FD(connection), peer.pid};
}

static bool read_request(struct agent_socket *agent_socket, int fd, struct agent_socket_client *client)
{
    size_t index = 0;
    while (agent_socket->idle[index].connection != fd) index++;
    struct agent_socket_idle idle = take_idle(agent_socket, index);
    AUTO_CLOSE int connection = idle.connection;
    if (recv(connection, &client->request, sizeof client->request, 0) != sizeof client->request ||
        client->request.secret != agent_socket->key.secret)
        return false;
    client->pid = idle.pid;
    client->connection = TAKE_FD(connection);
    return true;
}

bool agent_socket_next_client(struct agent_socket *agent_socket, struct agent_socket_client *client)
{
    struct epoll_event event;
    for (int step = 0; step < AGENT_SOCKET_MOST_STEPS && epoll_wait(agent_socket->events, &event, 1, 0) == 1; step++) {
        if (event.data.fd == agent_socket->listener)
            accept_one(agent_socket);
        else if (read_request(agent_socket, event.data.fd, client))
            return true;
    }
    return false;
}

void agent_socket_send_region(const struct agent_socket_client *client, int region_fd)
{
    struct agent_socket_reply reply;
    agent_socket_reply_init(&reply);
    struct cmsghdr *rights = (struct cmsghdr *)reply.control;
    *rights =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof region_fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &region_fd, sizeof region_fd);
    sendmsg(client->connection, &reply.message, MSG_NOSIGNAL);
}
