#include "tools/memtrace/source.h"

#include <string.h>

#include "tools/memtrace/steps.h"
#include "util/alloc.h"

struct source_block {
    struct block steps;
    uint32_t address_count;
    uint32_t number; /* in the file, plus one; 0 until it runs */
};

struct trace_source {
    struct trace_writer *writer;
    const struct profile *places;
    struct trace_place place;
    uint64_t left_out[PHASE_COUNT];
    bool was_measured;

    VEC(struct trace_step) steps;
    VEC(struct source_block) blocks;
    struct map functions; /* from a place to its function's number in the file */
};

struct trace_source *trace_source_create(struct trace_writer *writer, const struct profile *places, uint32_t pid,
                                         const char *command)
{
    struct trace_source *source = alloc_zeroed(1, sizeof *source);
    source->writer = writer;
    source->places = places;
    source->place.process = trace_writer_process(writer, pid, command);
    return source;
}

void trace_source_finish(struct trace_source *source, struct trace_ending *ending)
{
    const uint64_t *left_out = source->left_out;
    if (source->was_measured || left_out[PHASE_OUTSIDE])
        for (int phase = 0; phase < PHASE_COUNT; phase++) ending->left_out[phase] += left_out[phase];
    else
        ending->elsewhere += left_out[PHASE_START_UP] + left_out[PHASE_SHUTDOWN];
    VEC_FREE(&source->steps);
    VEC_FREE(&source->blocks);
    map_deinit(&source->functions);
    free(source);
}

static bool take_steps(struct trace_source *source, const struct trace_step *steps, size_t count)
{
    struct source_block block = {.steps.first = (uint32_t)source->steps.count};
    for (const struct trace_step *step = steps; step < steps + count; step++) {
        if (!step_is_valid(step) || ++block.steps.count > TRACE_MOST_STEPS) return false;
        VEC_PUSH(&source->steps, *step);
        block.address_count += step->kind != TRACE_FETCH;
        if (!step->is_last) continue;
        VEC_PUSH(&source->blocks, block);
        block = (struct source_block){.steps.first = (uint32_t)source->steps.count};
    }
    return !block.steps.count;
}

/* A step that was skipped splits the run. */
static void write_block(struct trace_source *source, struct source_block *block, const uint64_t *address)
{
    const struct trace_step *steps = &source->steps.items[block->steps.first];
    if (!block->number) block->number = 1 + trace_writer_block(source->writer, steps, block->steps.count);
    struct trace_run run = {.block = block->number - 1, .addresses = address};
    for (uint32_t i = 0; i < block->steps.count; i++) {
        if (steps[i].kind == TRACE_FETCH || !TRACE_IS_EVENT(*address++)) {
            run.count++;
            continue;
        }
        if (run.count) trace_writer_run(source->writer, &source->place, &run);
        run = (struct trace_run){.block = run.block, .first = i + 1, .addresses = address};
    }
    if (run.count) trace_writer_run(source->writer, &source->place, &run);
}

static bool move_to(struct trace_source *source, uint32_t place)
{
    if (place > source->places->frames.count) return false;
    const struct frame *frame = place ? &source->places->frames.items[place - 1] : NULL;
    if (frame && !map_get(&source->functions, place))
        map_put(&source->functions, place, trace_writer_function(source->writer, frame));
    source->place.function = (uint32_t)map_get(&source->functions, place);
    source->place.line = frame ? frame->line : 0;
    return true;
}

static bool take_log(struct trace_source *source, const uint64_t *word, const uint64_t *end)
{
    source->was_measured = true;
    while (word < end) {
        uint32_t event = TRACE_EVENT_OF(*word), operand = TRACE_OPERAND_OF(*word);
        word++;
        if (event == TRACE_BLOCK && operand < source->blocks.count) {
            struct source_block *block = &source->blocks.items[operand];
            if (block->address_count > end - word) return false;
            write_block(source, block, word);
            word += block->address_count;
        } else if (event == TRACE_THREAD) {
            source->place.thread = operand;
        } else if (event != TRACE_PLACE || !move_to(source, operand)) {
            return false;
        }
    }
    return true;
}

static bool take_mapping(struct trace_source *source, const struct trace_span *span, size_t size)
{
    if (size < sizeof *span || span->region >= TRACE_REGION_COUNT) return false;
    if (span->start > span->end || span->end == UINT64_MAX) return false;
    AUTO_FREE char *path = alloc_check(strndup((const char *)(span + 1), size - sizeof *span));
    trace_writer_mapping(source->writer, source->place.process, span, path);
    return true;
}

static bool take_left_out(struct trace_source *source, const uint64_t *counts, size_t size)
{
    if (size != sizeof source->left_out) return false;
    for (int phase = 0; phase < PHASE_COUNT; phase++) source->left_out[phase] += counts[phase];
    return true;
}

bool trace_source_take(struct trace_source *source, uint32_t type, const void *body, size_t size)
{
    switch (type) {
    case TRACE_STEPS: return take_steps(source, body, size / sizeof(struct trace_step));
    case TRACE_LOG: return take_log(source, body, (const uint64_t *)body + size / sizeof(uint64_t));
    case TRACE_MAPPING: return take_mapping(source, body, size);
    case TRACE_LEFT_OUT: return take_left_out(source, body, size);
    default: return false;
    }
}
