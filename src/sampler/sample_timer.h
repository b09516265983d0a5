/* When to sample. Each gap is from half a period to one and a half, so that samples never keep step with the target. */
#pragma once

#include <stdint.h>

struct sample_timer {
    int64_t period, next;
    uint64_t draws; /* a counter that starts at the time, and whose hash is the next random number */
};

void sample_timer_init(struct sample_timer *timer, uint32_t rate, int64_t now);
/* Once `next` has come, moves it on. Returns how many ticks were missed before this one. */
int64_t sample_timer_advance(struct sample_timer *timer, int64_t now);
