#include "capture/metronome.h"

#include <stdlib.h>

#include "os/clock.h"

static int64_t part_of_period(struct metronome *metronome)
{
    return (int64_t)(erand48(metronome->random) * (double)metronome->period);
}

void metronome_init(struct metronome *metronome, uint32_t rate, int64_t now)
{
    /* The last word is the generator's most significant, so it gets the clock's least predictable bits. */
    *metronome = (struct metronome){.period = SECOND / rate,
                                    .random = {(uint16_t)(now >> 32), (uint16_t)(now >> 16), (uint16_t)now}};
    metronome->next = now + part_of_period(metronome);
}

int64_t metronome_advance(struct metronome *metronome, int64_t now)
{
    int64_t missed = (now - metronome->next) / metronome->period;
    metronome->next += missed * metronome->period + metronome->period / 2 + part_of_period(metronome);
    return missed;
}
