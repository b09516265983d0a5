/* The protocol of the agent socket: an abstract socket where a launched or forked process asks for its region. */
#pragma once

#include <stdalign.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "pyprof/linux/agent.h"

enum {
    AGENT_SOCKET_NAME_SIZE = 64
};

struct agent_socket_request {
    uint64_t secret, interpreter_code;
    uint64_t forked_from;                  /* the `serial` in the parent's header, or 0 */
    char left_out[AGENT_SOCKET_NAME_SIZE]; /* if not empty: only a report that this program will have no agent */
};

/* One byte, with the region's descriptor. pyprof refuses by closing the connection. */
struct agent_socket_reply {
    struct msghdr message;
    struct iovec part;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char byte;
};

static inline void agent_socket_reply_init(struct agent_socket_reply *reply)
{
    *reply = (struct agent_socket_reply){
        .message = {.msg_iov = &reply->part,
                    .msg_iovlen = 1,
                    .msg_control = reply->control,
                    .msg_controllen = sizeof reply->control},
        .part = {&reply->byte, 1},
    };
}

static inline struct sockaddr_un agent_socket_address(struct agent_socket_key agent_socket)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "pyprof-%" PRIx64, agent_socket.name);
    return address;
}
