/*
 * A memory trace, through to its summary and every format. The first byte says what the rest is: the tool's records,
 * the file's records, which no change would reach through the checksums, or a whole file.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "tools/memtrace/printer.h"
#include "tools/memtrace/reader.h"
#include "tools/memtrace/source.h"
#include "tools/memtrace/summary.h"

enum input {
    INPUT_TOOL,
    INPUT_RECORDS,
    INPUT_FILE,
    INPUT_COUNT,
};

static void put_record(byte_buffer *out, enum trace_record_type type, const void *body, size_t size)
{
    bytes_put_varint(out, type);
    bytes_put_varint(out, size);
    bytes_put(out, body, size);
}

static void put_tool_records(byte_buffer *out)
{
    const struct trace_step steps[] = {
        {0x400, 3, TRACE_FETCH, false}, {0x400, 8, TRACE_MODIFY, false}, {0x403, 4, TRACE_WRITE, true}};
    const struct trace_span span = {0x1000, 0x3000, 0, TRACE_FILE};
    const uint64_t log[] = {
        TRACE_WORD(TRACE_THREAD, 7), TRACE_WORD(TRACE_BLOCK, 0),   0x103c, 0x9000, TRACE_WORD(TRACE_PLACE, 1),
        TRACE_WORD(TRACE_BLOCK, 0),  TRACE_WORD(TRACE_SKIPPED, 0), 0x2000};
    const uint64_t left_out[PHASE_COUNT] = {5, 0, 6, 7};
    put_record(out, TRACE_STEPS, steps, sizeof steps);
    put_record(out, TRACE_MAPPING, &span, sizeof span);
    put_record(out, TRACE_LOG, log, sizeof log);
    put_record(out, TRACE_LEFT_OUT, left_out, sizeof left_out);
}

static bool take_record(struct trace_source *source, struct cursor *in)
{
    uint32_t type = (uint32_t)cursor_varint(in);
    struct cursor body = cursor_take(in, cursor_varint(in));
    AUTO_FREE void *aligned = alloc_zeroed(cursor_left(&body) + 1, 1);
    memcpy(aligned, body.at, cursor_left(&body));
    return trace_source_take(source, type, aligned, cursor_left(&body));
}

static void keep_records(void *records, const void *chunk, size_t size)
{
    bytes_put(records, chunk, size);
}

/* Appends the file, or only its records. */
static void write_trace(struct cursor in, enum input wanted, byte_buffer *out)
{
    CLEANUP(profile_deinit) struct profile places;
    profile_init(&places);
    profile_frame(&places, &(struct frame){.name = "f", .file = "/a.py", .short_file = "a.py", .line = 2});
    AUTO_CLOSE int fd = memfd_create("trace", 0);
    struct trace_writer *writer =
        trace_writer_create(&(struct trace_writer_options){fd, TRACE_SMALLEST_LIMIT,
                                                           wanted == INPUT_RECORDS ? keep_records : NULL, out, NULL},
                            &(struct trace_scope){"python", "f", false, true});
    struct trace_source *source = trace_source_create(writer, &places, 7, "python");
    while (cursor_left(&in) && take_record(source, &in)) continue;
    struct trace_ending ending = {0};
    trace_source_finish(source, &ending);
    FUZZ_CHECK(trace_writer_finish(writer, ending));
    size_t size = wanted == INPUT_FILE ? trace_writer_size(writer) : 0;
    VEC_RESERVE(out, out->count + size);
    out->count += (size_t)pread(fd, out->items + out->count, size, 0);
    trace_writer_destroy(writer);
}

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    if (number >= INPUT_COUNT) return false;
    VEC_PUSH(seed, (uint8_t)number);
    byte_buffer tool = {0};
    put_tool_records(number == INPUT_TOOL ? seed : &tool);
    if (number != INPUT_TOOL) write_trace(cursor_over(tool.items, tool.count), (enum input)number, seed);
    VEC_FREE(&tool);
    return true;
}

static enum trace_status decode(enum input input, struct cursor in, struct trace_decoder *decoder)
{
    if (input == INPUT_RECORDS) return trace_decoder_feed(decoder, in.at, cursor_left(&in));
    FILE *file = alloc_check(fmemopen((void *)in.at, cursor_left(&in), "r"));
    struct error error;
    enum trace_status status = trace_read(file, decoder, &error);
    fclose(file);
    return status;
}

static void print(enum input input, struct cursor in)
{
    static const char *const formats[] = {"text", "csv", "lackey", "dinero", "xdin", "maps", "arrays"};
    FILE *out = alloc_check(fopen("/dev/null", "we"));
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        struct trace_printer *printer = trace_printer_create(trace_format_named(formats[i]), out);
        struct trace_consumer consumer = trace_printer_consumer(printer);
        struct trace_decoder *decoder = trace_decoder_create(&consumer);
        decode(input, in, decoder);
        trace_decoder_destroy(decoder);
        trace_printer_destroy(printer);
    }
    fclose(out);
}

static enum trace_status summarize(enum input input, struct cursor in)
{
    CLEANUP(trace_summary_deinit) struct trace_summary summary;
    trace_summary_init(&summary, &(struct summary_caches){{1024, 2, 64}, {4096, 4, 64}});
    struct trace_consumer consumer = trace_summary_consumer(&summary);
    struct trace_decoder *decoder = trace_decoder_create(&consumer);
    enum trace_status status = decode(input, in, decoder);
    free(trace_summary_text(&summary, trace_decoder_trace(decoder), 1));
    trace_decoder_destroy(decoder);
    return status;
}

void fuzz_run(const uint8_t *data, size_t size)
{
    if (size < 2) return;
    enum input input = (enum input)(data[0] % INPUT_COUNT);
    struct cursor in = cursor_over(data + 1, size - 1);
    if (input != INPUT_TOOL) {
        summarize(input, in);
        print(input, in);
        return;
    }
    /* Whatever the tool says, the file is sound. */
    byte_buffer file = {0};
    write_trace(in, INPUT_FILE, &file);
    FUZZ_CHECK(summarize(INPUT_FILE, cursor_over(file.items, file.count)) == TRACE_OK);
    VEC_FREE(&file);
}
