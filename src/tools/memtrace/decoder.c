#include "tools/memtrace/decoder.h"

#include <string.h>

#include "tools/memtrace/format.h"
#include "tools/memtrace/regions.h"
#include "tools/memtrace/steps.h"
#include "util/alloc.h"
#include "util/arena.h"
#include "util/bytes.h"
#include "util/macros.h"
#include "util/text.h"

enum {
    BATCH_SIZE = 512,
    SPANS_REMEMBERED = 256,
    PAGE_BITS = 12,
    MOST_REGIONS = 1 << 16, /* in a process: twice the mappings that Valgrind allows */
    TABLE_BUDGET = 256 << 20,
    FUNCTION_COST = 256, /* bytes, with what a consumer keeps for it */
};

struct process {
    uint32_t pid;
    struct regions regions;
};

struct trace_decoder {
    struct memtrace trace;
    struct trace_consumer consumer;
    enum trace_status status;

    struct arena texts;
    struct step_table table;
    VEC(struct process) processes;
    size_t spent; /* on all the tables */

    /* Within a FORMAT_ACCESSES. */
    uint32_t process;
    struct trace_access model;
    struct trace_span spans[SPANS_REMEMBERED];
    size_t batched;
    struct trace_access batch[BATCH_SIZE];
};

struct trace_decoder *trace_decoder_create(const struct trace_consumer *consumer)
{
    struct trace_decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    decoder->consumer = *consumer;
    decoder->trace.scope = (struct trace_scope){.command = "", .only = ""};
    VEC_PUSH(&decoder->trace.functions,
             (struct frame){.name = "[no Python frame]", .file = "", .short_file = "", .library = ""});
    return decoder;
}

void trace_decoder_destroy(struct trace_decoder *decoder)
{
    VEC_EACH (process, &decoder->processes) VEC_FREE(&process->regions.starts);
    VEC_FREE(&decoder->processes);
    step_table_deinit(&decoder->table);
    VEC_FREE(&decoder->trace.functions);
    arena_deinit(&decoder->texts);
    free(decoder);
}

const struct memtrace *trace_decoder_trace(const struct trace_decoder *decoder)
{
    return &decoder->trace;
}

static uint32_t take_u32(struct cursor *in)
{
    return (uint32_t)cursor_below(in, UINT64_C(1) << 32);
}

static int32_t take_line(struct cursor *in)
{
    return (int32_t)cursor_below(in, UINT64_C(1) << 31);
}

static char *take_text(struct cursor *in)
{
    struct cursor bytes = cursor_take(in, cursor_below(in, TRACE_LONGEST_TEXT + 1));
    return text_from_bytes(bytes.at, cursor_left(&bytes));
}

static const char *keep_text(struct trace_decoder *decoder, struct cursor *in)
{
    AUTO_FREE char *text = take_text(in);
    decoder->spent += strlen(text) + sizeof(uint64_t);
    return arena_copy(&decoder->texts, text, strlen(text));
}

static void read_scope(struct trace_decoder *decoder, struct cursor *in)
{
    struct trace_scope *scope = &decoder->trace.scope;
    uint64_t flags = cursor_varint(in);
    scope->whole_process = flags & SCOPE_WHOLE_PROCESS;
    scope->fetches = flags & SCOPE_FETCHES;
    scope->command = keep_text(decoder, in);
    scope->only = keep_text(decoder, in);
}

static void read_process(struct trace_decoder *decoder, struct cursor *in)
{
    VEC_PUSH(&decoder->processes, (struct process){.pid = take_u32(in)});
    decoder->spent += sizeof(struct process);
}

static void read_function(struct trace_decoder *decoder, struct cursor *in)
{
    struct frame function = {.library = ""};
    function.name = keep_text(decoder, in);
    function.file = keep_text(decoder, in);
    function.short_file = keep_text(decoder, in);
    function.first_line = take_line(in);
    VEC_PUSH(&decoder->trace.functions, function);
    decoder->spent += FUNCTION_COST;
}

static void read_block(struct trace_decoder *decoder, struct cursor *in)
{
    struct block block = {(uint32_t)decoder->table.steps.count, (uint32_t)cursor_below(in, TRACE_MOST_STEPS + 1)};
    struct trace_step step = {0};
    for (uint32_t i = 0; i < block.count && !in->failed; i++) {
        uint32_t shape = take_u32(in);
        step.kind = shape & ((1U << KIND_BITS) - 1);
        step.size = shape >> KIND_BITS;
        step.instruction += (uint64_t)cursor_signed(in);
        if (!step_is_valid(&step)) cursor_fail(in);
        VEC_PUSH(&decoder->table.steps, (struct step){.is = step});
    }
    VEC_PUSH(&decoder->table.blocks, block);
    decoder->spent += sizeof block + block.count * sizeof(struct step);
}

static void read_mapping(struct trace_decoder *decoder, struct cursor *in)
{
    uint64_t number = cursor_below(in, decoder->processes.count);
    struct trace_span span;
    span.region = cursor_below(in, TRACE_REGION_COUNT);
    span.start = cursor_varint(in);
    span.end = span.start + cursor_below(in, UINT64_MAX - span.start);
    span.offset = cursor_varint(in);
    AUTO_FREE char *path = take_text(in);
    if (in->failed) return;

    struct process *process = &decoder->processes.items[number];
    size_t before = process->regions.starts.capacity;
    regions_set(&process->regions, &span);
    decoder->spent += (process->regions.starts.capacity - before) * sizeof(struct region_start);
    const struct trace_consumer *consumer = &decoder->consumer;
    if (process->regions.starts.count > MOST_REGIONS)
        decoder->status = TRACE_OVERSIZED;
    else if (consumer->mapping && !consumer->mapping(consumer->context, process->pid, &span, path))
        decoder->status = TRACE_CONSUMER_STOPPED;
}

static uint8_t region_of(struct trace_decoder *decoder, uint64_t address)
{
    struct trace_span *span = &decoder->spans[(address >> PAGE_BITS) % SPANS_REMEMBERED];
    if (address - span->start >= span->end - span->start)
        *span = regions_find(&decoder->processes.items[decoder->process].regions, address);
    return (uint8_t)span->region;
}

static void deliver(struct trace_decoder *decoder)
{
    const struct trace_consumer *consumer = &decoder->consumer;
    struct trace_batch batch = {decoder->process, decoder->batch, EXCHANGE(decoder->batched, 0)};
    if (!batch.count || !consumer->accesses || decoder->status != TRACE_OK) return;
    if (!consumer->accesses(consumer->context, &decoder->trace, &batch)) decoder->status = TRACE_CONSUMER_STOPPED;
}

static void read_steps(struct trace_decoder *decoder, struct cursor *in, struct block part)
{
    for (uint32_t i = part.first; i < part.first + part.count; i++) {
        struct step *step = &decoder->table.steps.items[i];
        step->address =
            step->is.kind == TRACE_FETCH ? step->is.instruction : step->address + (uint64_t)cursor_signed(in);
        if (in->failed) return;
        struct trace_access *access = &decoder->batch[decoder->batched++];
        *access = decoder->model;
        access->address = step->address;
        access->instruction = step->is.instruction;
        access->size = step->is.size;
        access->kind = (uint8_t)step->is.kind;
        access->region = region_of(decoder, step->address);
        if (decoder->batched == BATCH_SIZE) deliver(decoder);
    }
}

static struct block take_part(struct cursor *in, struct block block)
{
    uint32_t skipped = (uint32_t)cursor_below(in, block.count + 1);
    return (struct block){block.first + skipped, (uint32_t)cursor_below(in, block.count - skipped + 1)};
}

static void read_entry(struct trace_decoder *decoder, struct cursor *in)
{
    uint64_t head = cursor_varint(in), entry = head & ((1U << ENTRY_BITS) - 1), number = head >> ENTRY_BITS;
    if (entry == ENTRY_PLACE && number < decoder->trace.functions.count) {
        decoder->model.function = (uint32_t)number;
        decoder->model.line = take_line(in);
    } else if (entry <= ENTRY_PART && number < decoder->table.blocks.count) {
        struct block block = decoder->table.blocks.items[number];
        read_steps(decoder, in, entry == ENTRY_PART ? take_part(in, block) : block);
    } else {
        cursor_fail(in);
    }
}

static void read_accesses(struct trace_decoder *decoder, struct cursor *in)
{
    decoder->process = (uint32_t)cursor_below(in, decoder->processes.count);
    uint32_t thread = take_u32(in);
    if (in->failed) return;
    decoder->model = (struct trace_access){.pid = decoder->processes.items[decoder->process].pid, .thread = thread};
    memset(decoder->spans, 0, sizeof decoder->spans);
    while (cursor_left(in) && decoder->status == TRACE_OK) read_entry(decoder, in);
    deliver(decoder);
}

static void read_end(struct trace_decoder *decoder, struct cursor *in)
{
    struct trace_ending *ending = &decoder->trace.ending;
    ending->reason = cursor_varint(in);
    ending->left_out[PHASE_START_UP] = cursor_varint(in);
    ending->left_out[PHASE_OUTSIDE] = cursor_varint(in);
    ending->left_out[PHASE_SHUTDOWN] = cursor_varint(in);
    ending->elsewhere = cursor_varint(in);
    ending->cut_processes = cursor_varint(in);
    uint64_t beside = cursor_left(in) ? cursor_varint(in) : 0;
    ending->left_out[PHASE_BESIDE] = MIN(beside, ending->left_out[PHASE_OUTSIDE]);
    ending->left_out[PHASE_OUTSIDE] -= ending->left_out[PHASE_BESIDE];
    ending->untraced_processes = cursor_left(in) ? cursor_varint(in) : 0;
    decoder->trace.ended = !in->failed;
}

static void read_record(struct trace_decoder *decoder, uint64_t type, struct cursor *body)
{
    switch (type) {
    case FORMAT_SCOPE: read_scope(decoder, body); break;
    case FORMAT_PROCESS: read_process(decoder, body); break;
    case FORMAT_FUNCTION: read_function(decoder, body); break;
    case FORMAT_BLOCK: read_block(decoder, body); break;
    case FORMAT_MAPPING: read_mapping(decoder, body); break;
    case FORMAT_ACCESSES: read_accesses(decoder, body); break;
    case FORMAT_END: read_end(decoder, body); break;
    default: decoder->status = type < FORMAT_FIRST_OPTIONAL ? TRACE_NEWER : TRACE_OK;
    }
}

enum trace_status trace_decoder_feed(struct trace_decoder *decoder, const void *chunk, size_t size)
{
    for (struct cursor in = cursor_over(chunk, size); cursor_left(&in) && decoder->status == TRACE_OK;) {
        uint64_t type = cursor_varint(&in);
        struct cursor body = cursor_take(&in, cursor_varint(&in));
        if (decoder->trace.ended) cursor_fail(&body);
        if (!body.failed) read_record(decoder, type, &body);
        if (decoder->spent > TABLE_BUDGET) decoder->status = TRACE_OVERSIZED;
        if (body.failed) decoder->status = TRACE_CORRUPT;
    }
    return decoder->status;
}
