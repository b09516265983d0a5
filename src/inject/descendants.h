/* Injecting the agent into a running process and its descendants. */
#pragma once

#include "inject/injector.h"
#include "util/map.h"

/* The caller sets the first two members, and zeros the rest. */
struct descendants {
    pid_t root;
    int64_t duration;  /* of the measurement, or 0: a short one waits less for a safe point */
    struct map checks; /* by process and program: how often it was checked for an interpreter */
    int64_t next_search;
};

/*
 * Injects into the root, or else into the interpreters that it has launched; with subprocesses, into all descendants
 * too. Returns false if there is no interpreter. The injector's report_error() is called for each injection that fails.
 */
bool descendants_inject(struct descendants *descendants, struct injector *injector, struct error *error);
/* Call often. Five times a second it injects into new descendants that did not inherit the agent by a fork. */
void descendants_catch_up(struct descendants *descendants, struct injector *injector);
void descendants_deinit(struct descendants *descendants);
