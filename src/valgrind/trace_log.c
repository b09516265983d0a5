#include "valgrind/trace_log.h"

#include <string.h>

#include "util/vec.h"
#include "valgrind/channel.h"

enum {
    LOG_WORDS = 1 << 14,                /* it stays in the CPU's cache, and fits the socket's buffer */
    SPARE_WORDS = 2 * TRACE_MOST_STEPS, /* for the translation that finds the log just under its limit */
    STEPS_IN_RECORD = 1 << 13,
    NOT_SENT = -1,
};

static uint64_t words[LOG_WORDS + SPARE_WORDS];
uint64_t trace_log_cursor = (uintptr_t)words;

static enum tool_phase current_phase = PHASE_START_UP;
static uint64_t *phase_start = words;
static uint64_t left_out[PHASE_COUNT];
static uint32_t sent_thread = NOT_SENT, sent_place = NOT_SENT;

/* All are kept, since the child of a fork inherits the translations. */
static VEC(struct trace_step) steps;
static size_t steps_sent;
static uint32_t block_count;

static uint64_t *cursor(void)
{
    return (uint64_t *)trace_log_cursor;
}

uint64_t trace_log_limit(void)
{
    return (uintptr_t)(words + LOG_WORDS);
}

uint32_t trace_log_define(const struct trace_step *block, size_t count)
{
    for (size_t i = 0; i < count; i++) VEC_PUSH(&steps, block[i]);
    VEC_LAST(&steps).is_last = true;
    return block_count++;
}

/* Logging and then discarding is cheaper than testing in every block whether to log. */
static void discard_unmeasured(void)
{
    if (current_phase == PHASE_MEASURED) return;
    uint64_t accesses = 0;
    for (const uint64_t *word = phase_start; word < cursor(); word++) accesses += !TRACE_IS_EVENT(*word);
    left_out[current_phase] += accesses;
    trace_log_cursor = (uintptr_t)phase_start;
}

static void send_steps(void)
{
    for (size_t end = steps_sent; end < steps.count; end++) {
        if (!steps.items[end].is_last || (end + 1 < steps.count && end - steps_sent < STEPS_IN_RECORD)) continue;
        channel_send(TRACE_STEPS, steps.items + steps_sent, (end + 1 - steps_sent) * sizeof *steps.items);
        steps_sent = end + 1;
    }
}

void trace_log_drain(void)
{
    discard_unmeasured();
    if (cursor() == words) return;
    send_steps();
    channel_send(TRACE_LOG, words, trace_log_cursor - (uintptr_t)words);
    phase_start = words;
    trace_log_cursor = (uintptr_t)words;
}

void trace_log_flush(void)
{
    trace_log_drain();
    channel_send(TRACE_LEFT_OUT, left_out, sizeof left_out);
    memset(left_out, 0, sizeof left_out);
}

static void log_change(enum trace_event event, uint32_t *sent, uint32_t value)
{
    if (value == *sent) return;
    if (trace_log_cursor > trace_log_limit()) trace_log_drain();
    *cursor() = TRACE_WORD(event, value);
    trace_log_cursor += sizeof(uint64_t);
    *sent = value;
}

void trace_log_move(enum tool_phase phase, uint32_t thread, uint32_t place)
{
    if (phase != current_phase) {
        discard_unmeasured();
        current_phase = phase;
        phase_start = cursor();
    }
    if (phase != PHASE_MEASURED) return;
    log_change(TRACE_THREAD, &sent_thread, thread);
    log_change(TRACE_PLACE, &sent_place, place);
}

void trace_log_restart(void)
{
    steps_sent = 0;
    sent_thread = sent_place = NOT_SENT;
}
