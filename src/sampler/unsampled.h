/*
 * Deciding how much CPU time is [unsampled]: what the system counted, and no sample saw.
 *
 * The gap between the two comes and goes by chance, and because the figures are read at slightly different times.
 * During a recording it is booked only once it has lasted, and is more than chance explains. Bookings are in whole
 * periods.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set the first two, and leave the rest zero. */
struct unsampled {
    int64_t period;
    bool is_random; /* the samples are not adjusted to the clocks, so a small gap at the end is chance too */
    int64_t booked;
    int64_t total_at_booking;
    int64_t window_start, least_gap; /* the least that was seen since then */
};

/* `total` is the system's CPU time so far, and `explained` that of the samples. Each returns how much to book now. */
int64_t unsampled_update(struct unsampled *unsampled, int64_t total, int64_t explained, int64_t now);
int64_t unsampled_finish(struct unsampled *unsampled, int64_t total, int64_t explained);

/* By how much the samples and the bookings exceed the total, beyond a little that is left to chance. */
int64_t unsampled_excess(const struct unsampled *unsampled, int64_t total, int64_t explained);
