/* pyprof's side of pyprof/linux/agent_socket.h. Nothing here blocks. */
#pragma once

#include <sys/types.h>

#include "pyprof/linux/agent_socket.h"
#include "util/error.h"

enum {
    AGENT_SOCKET_MOST_IDLE = 64,
    AGENT_SOCKET_MOST_STEPS = 16, /* events that one agent_socket_next_client() handles */
};

struct agent_socket {
    struct agent_socket_key key;
    int listener;
    int events; /* readable when agent_socket_next_client() has something to do */
    /* Connections that have sent nothing yet, oldest first. Any user can connect, so new ones evict old ones. */
    struct agent_socket_idle {
        int connection;
        pid_t pid;
    } idle[AGENT_SOCKET_MOST_IDLE];
    size_t idle_count;
};

struct agent_socket_client {
    int connection; /* close it without a reply to refuse */
    pid_t pid;
    struct agent_socket_request request;
};

bool agent_socket_open(struct agent_socket *agent_socket, struct error *error);
void agent_socket_close(struct agent_socket *agent_socket);

/* Returns false if no client that knows the secret is waiting. */
bool agent_socket_next_client(struct agent_socket *agent_socket, struct agent_socket_client *client);
void agent_socket_send_region(const struct agent_socket_client *client, int region_fd);
