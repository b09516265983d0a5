#include "sampler/unsampled.h"

#include "platform/clock.h"
#include "util/macros.h"

#define WINDOW (250 * MILLISECOND)

enum {
    FEWEST_PERIODS = 2,
    NEGLIGIBLE_PERCENT = 2,
    MOST_PERCENT_FOR_CHANCE = 10,
    MOST_SAMPLES_FOR_CHANCE = 2500 /* so that in a long recording chance does not hide a real gap */
};

static int64_t book(struct unsampled *unsampled, int64_t periods, int64_t total)
{
    unsampled->booked += periods * unsampled->period;
    unsampled->total_at_booking = total;
    return periods * unsampled->period;
}

/* Within two standard deviations of a count of samples. */
static bool is_chance(const struct unsampled *unsampled, int64_t periods, int64_t total)
{
    int64_t samples = MIN((total - unsampled->total_at_booking) / unsampled->period, MOST_SAMPLES_FOR_CHANCE);
    return periods <= samples && periods * periods <= 4 * samples;
}

int64_t unsampled_update(struct unsampled *unsampled, int64_t total, int64_t explained, int64_t now)
{
    int64_t gap = total - explained - unsampled->booked, amount = 0;
    unsampled->least_gap = MIN(unsampled->least_gap, gap);
    if (now - unsampled->window_start < WINDOW) return 0;

    int64_t periods = unsampled->least_gap / unsampled->period;
    if (periods > FEWEST_PERIODS && !is_chance(unsampled, periods, total)) amount = book(unsampled, periods, total);
    unsampled->window_start = now;
    unsampled->least_gap = gap - amount;
    return amount;
}

int64_t unsampled_finish(struct unsampled *unsampled, int64_t total, int64_t explained)
{
    int64_t gap = total - explained - unsampled->booked, periods = (gap + unsampled->period / 2) / unsampled->period;
    bool matters = periods >= FEWEST_PERIODS && gap + unsampled->booked > total / 100 * NEGLIGIBLE_PERCENT;
    if (unsampled->is_random && !unsampled->booked && gap < total / 100 * MOST_PERCENT_FOR_CHANCE)
        matters = matters && !is_chance(unsampled, periods, total);
    return matters ? book(unsampled, periods, total) : 0;
}

int64_t unsampled_excess(const struct unsampled *unsampled, int64_t total, int64_t explained)
{
    return MAX(explained + unsampled->booked - total - total / 100 * NEGLIGIBLE_PERCENT - unsampled->period, 0);
}
