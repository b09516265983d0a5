/* Starting a command as a shell would have. An exit status here is the number that a shell would give. */
#pragma once

#include "platform/events.h"
#include "platform/ids.h"
#include "util/error.h"

enum {
    LAUNCH_STATUS_SIGNALLED = 128 /* a status from here on means that the command was killed */
};

struct launch_options {
    char *const *argv;
    char *const *variables; /* NAME=VALUE to add to its environment, ended by NULL; or NULL */
    FILE *output;           /* if not NULL, it replaces stdout and stderr, and the command gets no input */
    /* The platform's own: the state that pyprof was started with, as interrupts_init() found it. */
    struct {
        uint64_t blocked;
        bool ignores_children;
    } inherited;
};

/* All zeros is the initial state. */
struct launch {
    process_id pid;
    struct event_source channel; /* the platform's own */
};

/* Creates the command's process, but holds it before it runs anything. Under sudo it is the user who called sudo. */
bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *error);
/* Lets it run the command. If that fails, the process ends with status 126 or 127. */
bool launch_release(struct launch *launch, const char *name, struct error *error);
/* The path, on the heap, of the file that a command of this name would run. If there is none, NULL, with errno. */
char *launch_find_program(const char *name);
/* Turns the errno of a command that could not be run into a message, and returns the exit status for it. */
int launch_explain(const char *name, int cause, struct error *error);

/* The exit status, or -1 while there is none. No other process gets the command's id until launch_deinit(). */
int launch_status(const struct launch *launch);
/* Asks a command to end, or kills it. A helper process may be the one that launched it. */
void launch_terminate(process_id command, bool by_force);
/* Reaps the process if it has ended or was never released. A command that is running goes on. */
void launch_deinit(struct launch *launch);
