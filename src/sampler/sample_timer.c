#include "sampler/sample_timer.h"

#include <stdlib.h>

#include "platform/clock.h"

static int64_t part_of_period(struct sample_timer *timer)
{
    return (int64_t)(erand48(timer->random) * (double)timer->period);
}

void sample_timer_init(struct sample_timer *timer, uint32_t rate, int64_t now)
{
    /* The last word is the generator's most significant, so it gets the clock's least predictable bits. */
    *timer = (struct sample_timer){.period = SECOND / rate,
                                   .random = {(uint16_t)(now >> 32), (uint16_t)(now >> 16), (uint16_t)now}};
    timer->next = now + part_of_period(timer);
}

int64_t sample_timer_advance(struct sample_timer *timer, int64_t now)
{
    int64_t missed = (now - timer->next) / timer->period;
    timer->next += missed * timer->period + timer->period / 2 + part_of_period(timer);
    return missed;
}
