/* Entering the interpreters at and below a running process. */
#pragma once

#include "inject/injector.h"
#include "util/map.h"

/* The caller sets the first two members, and zeros the rest. */
struct descendants {
    pid_t root;
    int64_t duration; /* of the measurement, or 0: a short one is not kept waiting for long */
    struct map known; /* by process and program: how far we have got with it */
    int64_t next_search;
};

/*
 * Enters the root, or else the interpreters that it has launched; with subprocesses, all below it too. False if there
 * are none. The visit is told of each that cannot be entered.
 */
bool descendants_inject(struct descendants *descendants, struct injector *injector, struct error *error);
/* Call often. Now and then it enters those that have come since, and were not followed through their fork. */
void descendants_catch_up(struct descendants *descendants, struct injector *injector);
void descendants_deinit(struct descendants *descendants);
