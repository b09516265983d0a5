/*
 * The rows of the timeline, which are also the smallest parts of a profile that the page can choose. A lane is one
 * thread, unless there are too many: then the lightest threads of a process share one, or neighbouring processes do.
 */
#pragma once

#include "profile/profile.h"
#include "util/json.h"

struct lane {
    uint32_t first_thread, last_thread; /* in the order of rank, process and thread */
    uint32_t threads, processes;
};

struct lanes {
    VEC(struct lane) all;
    uint16_t *of_thread; /* by the id of a thread that has entries */
    size_t threads, processes;
};

void lanes_init(struct lanes *lanes, const struct profile *profile);
void lanes_deinit(struct lanes *lanes);

void lanes_write(const struct lanes *lanes, struct json *json, const struct profile *profile);

/* `rank 3` or `process 1234`, on the heap. */
char *lanes_process_name(const struct profile_process *process);
