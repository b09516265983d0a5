#include "agent/agent_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "pyprof/linux/agent_socket.h"

enum {
    PATIENCE_MS = 5000,
    STEP_MS = 50
};

/* Once pyprof is gone, anyone can take the name. */
static bool is_trusted(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (!peer.uid || peer.uid == getuid());
}

/* In steps, so that signals neither end the wait nor prolong it. */
static bool await_answer(int connection)
{
    for (int waited = 0; waited < PATIENCE_MS; waited += STEP_MS)
        if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, STEP_MS) == 1) return true;
    errno = ETIMEDOUT;
    return false;
}

static int receive_descriptor(int connection)
{
    struct agent_socket_reply answer;
    agent_socket_reply_init(&answer);
    int fd = -1;
    if (recvmsg(connection, &answer.message, MSG_CMSG_CLOEXEC) != 1) return -1;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&answer.message);
    if (rights && rights->cmsg_len == CMSG_LEN(sizeof fd)) memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return fd;
}

static int open_connection(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool send_knock(int connection, struct agent_socket_key agent_socket, const struct agent_socket_request *knock)
{
    struct sockaddr_un address = agent_socket_address(agent_socket);
    return connect(connection, (struct sockaddr *)&address, sizeof address) == 0 && is_trusted(connection) &&
           send(connection, knock, sizeof *knock, MSG_NOSIGNAL) == sizeof *knock;
}

void agent_socket_report_left_out(struct agent_socket_key agent_socket, const char *program)
{
    struct agent_socket_request knock = {.secret = agent_socket.secret};
    memcpy(knock.left_out, program, strnlen(program, sizeof knock.left_out - 1));
    int connection = open_connection();
    if (connection < 0) return;
    send_knock(connection, agent_socket, &knock);
    close(connection);
}

int agent_socket_request(struct agent_socket_key agent_socket, uint64_t interpreter_code, uint32_t forked_from)
{
    struct agent_socket_request knock = {agent_socket.secret, interpreter_code, forked_from, ""};
    int connection = open_connection();
    if (connection < 0) return -1;
    errno = 0;
    bool answered = send_knock(connection, agent_socket, &knock) && await_answer(connection);
    int fd = answered ? receive_descriptor(connection) : -1;
    close(connection);
    return fd;
}
