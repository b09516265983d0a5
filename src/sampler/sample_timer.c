#include "sampler/sample_timer.h"

#include "platform/clock.h"
#include "util/map.h"

static int64_t part_of_period(struct sample_timer *timer)
{
    timer->draws++;
    return (int64_t)(map_hash(&timer->draws, sizeof timer->draws, 0) % (uint64_t)timer->period);
}

void sample_timer_init(struct sample_timer *timer, uint32_t rate, int64_t now)
{
    *timer = (struct sample_timer){.period = SECOND / rate, .draws = (uint64_t)now};
    timer->next = now + part_of_period(timer);
}

int64_t sample_timer_advance(struct sample_timer *timer, int64_t now)
{
    int64_t missed = (now - timer->next) / timer->period;
    timer->next += missed * timer->period + timer->period / 2 + part_of_period(timer);
    return missed;
}
