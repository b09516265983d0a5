/* The environment variables that load an agent into a command that pyprof launches. */
#pragma once

#include "pyprof/linux/agent.h"
#include "util/error.h"

struct preload {
    char *variables[3]; /* for struct launch_options */
};

/* Fails if the loader of `program` would ignore the library, or be unable to load it. */
bool preload_init(struct preload *preload, const char *library, const char *program,
                  struct agent_socket_key agent_socket, bool follows_children, struct error *error);
void preload_deinit(struct preload *preload);
