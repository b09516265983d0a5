/* When each process asked not to be measured. Samples arrive late, so each is checked by the time it was taken. */
#pragma once

#include <stdbool.h>

#include "platform/ids.h"
#include "util/map.h"

/* All zeros is the initial state. */
struct pauses {
    struct map processes;
};

void pauses_deinit(struct pauses *pauses);

/* Returns false if the process is in that state already. The times must not decrease. */
bool pauses_set(struct pauses *pauses, process_id pid, int64_t time, bool paused);
bool pauses_hold(const struct pauses *pauses, process_id pid, int64_t time);
void pauses_forget(struct pauses *pauses, process_id pid);
