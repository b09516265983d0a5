#include "agent/agent_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "pyprof/linux/agent_socket.h"

enum {
    TIMEOUT_MS = 5000,
    STEP_MS = 50
};

/* Checks who is listening: once pyprof has exited, any user can bind a socket to its name. */
static bool is_trusted(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (!peer.uid || peer.uid == getuid());
}

/* Waits in short steps, so that a signal neither ends the wait nor restarts the timeout. */
static bool await_answer(int connection)
{
    for (int waited = 0; waited < TIMEOUT_MS; waited += STEP_MS)
        if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, STEP_MS) == 1) return true;
    errno = ETIMEDOUT;
    return false;
}

static int receive_descriptor(int connection)
{
    struct agent_socket_reply reply;
    agent_socket_reply_init(&reply);
    int fd = -1;
    if (recvmsg(connection, &reply.message, MSG_CMSG_CLOEXEC) != 1) return -1;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&reply.message);
    if (rights && rights->cmsg_len == CMSG_LEN(sizeof fd)) memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return fd;
}

/* Returns the connection, or -1. */
static int send_request(struct agent_socket_key key, const struct agent_socket_request *request)
{
    struct sockaddr_un address = agent_socket_address(key);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 ||
        (connect(connection, (struct sockaddr *)&address, sizeof address) == 0 && is_trusted(connection) &&
         send(connection, request, sizeof *request, MSG_NOSIGNAL) == sizeof *request))
        return connection;
    close(connection);
    return -1;
}

void agent_socket_report_left_out(struct agent_socket_key key, const char *program)
{
    struct agent_socket_request request = {.secret = key.secret};
    memcpy(request.left_out, program, strnlen(program, sizeof request.left_out - 1));
    int connection = send_request(key, &request);
    if (connection >= 0) close(connection);
}

int agent_socket_request(struct agent_socket_key key, uint64_t interpreter_code, uint32_t forked_from)
{
    errno = 0;
    int connection = send_request(key, &(struct agent_socket_request){key.secret, interpreter_code, forked_from, ""});
    if (connection < 0) return -1;
    int fd = await_answer(connection) ? receive_descriptor(connection) : -1;
    close(connection);
    return fd;
}
