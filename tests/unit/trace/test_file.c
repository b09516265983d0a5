/* Random programs go from the tool's records through the file, and come back as they were. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../core/check.h"
#include "tools/memtrace/format.h"
#include "tools/memtrace/reader.h"
#include "tools/memtrace/source.h"
#include "tools/memtrace/summary.h"
#include "util/alloc.h"
#include "util/bytes.h"

enum {
    BLOCKS = 20,
    STEPS = 6,
    FRAMES = 5,
    PID = 77,
    PAGE = 4096,
    PAGES = 64,
    RUNS_IN_LOG = 50,
};

typedef VEC(struct trace_access) access_list;

struct program {
    uint64_t seed;
    struct trace_source *source;
    struct trace_step steps[BLOCKS][STEPS];
    uint8_t regions[PAGES];
    access_list accesses; /* as they should be read, but for the number of the function */
    byte_buffer file, records;
};

static void program_deinit(struct program *program)
{
    VEC_FREE(&program->accesses);
    VEC_FREE(&program->file);
    VEC_FREE(&program->records);
}

static uint64_t draw(struct program *program, uint64_t bound)
{
    return random_below(&program->seed, bound);
}

static void send_steps(struct program *program)
{
    for (int block = 0; block < BLOCKS; block++)
        for (int i = 0; i < STEPS; i++)
            program->steps[block][i] = (struct trace_step){draw(program, UINT32_MAX), 1U << draw(program, 6),
                                                           draw(program, TRACE_KIND_COUNT), i == STEPS - 1};
    assert_true(trace_source_take(program->source, TRACE_STEPS, program->steps, sizeof program->steps));
}

static void send_mapping(struct program *program)
{
    uint64_t first = draw(program, PAGES), count = draw(program, PAGES - first + 1) / 2;
    struct trace_span span = {first * PAGE, (first + count) * PAGE, 0, draw(program, TRACE_REGION_COUNT)};
    memset(program->regions + first, (int)span.region, count);
    assert_true(trace_source_take(program->source, TRACE_MAPPING, &span, sizeof span));
}

static uint64_t *log_block(struct program *program, uint64_t *word, struct trace_access access)
{
    uint64_t block = draw(program, BLOCKS);
    *word++ = TRACE_WORD(TRACE_BLOCK, block);
    for (const struct trace_step *step = program->steps[block]; step < program->steps[block] + STEPS; step++) {
        bool fetch = step->kind == TRACE_FETCH, skipped = !fetch && !draw(program, 8);
        access.address = fetch ? step->instruction : draw(program, (uint64_t)PAGES * PAGE) << 28 * !draw(program, 9);
        access.instruction = step->instruction;
        access.size = step->size;
        access.kind = (uint8_t)step->kind;
        access.region = access.address / PAGE < PAGES ? program->regions[access.address / PAGE] : TRACE_HEAP;
        if (!fetch) *word++ = skipped ? TRACE_WORD(TRACE_SKIPPED, 0) : access.address;
        if (!skipped) VEC_PUSH(&program->accesses, access);
    }
    return word;
}

static void send_log(struct program *program)
{
    uint64_t words[RUNS_IN_LOG * (STEPS + 3)], *word = words;
    for (int run = 0; run < RUNS_IN_LOG; run++) {
        struct trace_access access = {.pid = PID, .thread = run / 20, .line = (int32_t)draw(program, FRAMES + 1)};
        *word++ = TRACE_WORD(TRACE_THREAD, access.thread);
        *word++ = TRACE_WORD(TRACE_PLACE, access.line);
        word = log_block(program, word, access);
    }
    assert_true(trace_source_take(program->source, TRACE_LOG, words, (size_t)(word - words) * sizeof *words));
}

static const char *name_at(int32_t line)
{
    return !line ? "[no Python frame]" : line % 2 ? "odd" : "even";
}

static void keep_records(void *context, const void *chunk, size_t size)
{
    bytes_put(context, chunk, size);
}

static bool run_into(struct program *program, int fd, int logs, uint64_t max_size)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    for (int line = 1; line <= FRAMES; line++)
        profile_frame(&profile, &(struct frame){.name = name_at(line), .file = "a.py", .line = line});
    struct trace_writer *writer =
        trace_writer_create(&(struct trace_writer_options){fd, max_size, keep_records, &program->records, NULL},
                            &(struct trace_scope){.command = "python", .only = ""});
    struct trace_ending ending = {0};
    program->source = trace_source_create(writer, &profile, PID, "python");
    send_steps(program);
    for (int i = 0; i < logs; i++) {
        send_mapping(program);
        send_log(program);
        if (!draw(program, 2) && logs < 100) trace_writer_flush(writer);
    }
    trace_source_finish(program->source, &ending);
    bool finished = trace_writer_finish(writer, ending);
    trace_writer_destroy(writer);
    return finished;
}

static struct program run(uint64_t seed, int logs, uint64_t max_size)
{
    struct program program = {.seed = seed};
    AUTO_CLOSE int fd = memfd_create("trace", 0);
    assert_true(run_into(&program, fd, logs, max_size));
    size_t size = (size_t)lseek(fd, 0, SEEK_CUR);
    VEC_RESERVE(&program.file, size);
    program.file.count = (size_t)pread(fd, program.file.items, size, 0);
    return program;
}

struct reading {
    const access_list *expected;
    size_t count;
    enum trace_status status;
    struct trace_ending ending;
};

static bool compare_batch(void *context, const struct memtrace *trace, const struct trace_batch *batch)
{
    struct reading *reading = context;
    assert_in_range(reading->count + batch->count, 1, reading->expected->count);
    for (size_t i = 0; i < batch->count; i++) {
        struct trace_access access = batch->accesses[i];
        assert_string_equal(trace->functions.items[EXCHANGE(access.function, 0)].name, name_at(access.line));
        assert_memory_equal(&access, &reading->expected->items[reading->count++], sizeof access);
    }
    return true;
}

/* Whatever it yields must be the start of what the program did. */
static struct reading read_back(const struct program *program, size_t size)
{
    struct reading reading = {.expected = &program->accesses};
    struct trace_decoder *decoder =
        trace_decoder_create(&(struct trace_consumer){.accesses = compare_batch, .context = &reading});
    FILE *file = fmemopen(program->file.items, size, "r");
    struct error error;
    reading.status = trace_read(file, decoder, &error);
    reading.ending = trace_decoder_trace(decoder)->ending;
    fclose(file);
    trace_decoder_destroy(decoder);
    return reading;
}

static void reads_what_was_written(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        CLEANUP(program_deinit) struct program program = run(seed, seed == 1 ? 2000 : 50, UINT64_MAX);
        struct reading reading = read_back(&program, program.file.count);
        assert_int_equal(reading.status, TRACE_OK);
        assert_int_equal(reading.ending.reason, TRACE_PROGRAM_ENDED);
        assert_int_equal(reading.count, program.accesses.count);
    }
}

static void reads_up_to_a_cut(void **state)
{
    (void)state;
    CLEANUP(program_deinit) struct program program = run(1, 6, UINT64_MAX);
    size_t count = 0;
    for (size_t size = 1; size < program.file.count; size += program.file.count - size < 100 ? 1 : 1 + size / 50) {
        struct reading reading = read_back(&program, size);
        assert_int_equal(reading.status, TRACE_CUT);
        assert_true(reading.count >= count);
        count = reading.count;
    }
    assert_int_equal(count, program.accesses.count);
}

static void yields_nothing_wrong_from_a_damaged_file(void **state)
{
    (void)state;
    CLEANUP(program_deinit) struct program program = run(2, 4, UINT64_MAX);
    for (int turn = 0; turn < 300; turn++) {
        uint8_t *byte = &program.file.items[draw(&program, program.file.count)], flip = 1 + draw(&program, 255);
        *byte ^= flip;
        struct reading reading = read_back(&program, program.file.count);
        assert_true(reading.status != TRACE_OK || reading.count == program.accesses.count);
        *byte ^= flip;
    }
}

static void fills_the_limit_and_keeps_to_it(void **state)
{
    (void)state;
    CLEANUP(program_deinit) struct program program = run(3, 300, TRACE_SMALLEST_LIMIT);
    assert_in_range(program.file.count, TRACE_SMALLEST_LIMIT * 95 / 100, TRACE_SMALLEST_LIMIT);
    struct reading reading = read_back(&program, program.file.count);
    assert_int_equal(reading.status, TRACE_OK);
    assert_int_equal(reading.ending.reason, TRACE_SIZE_REACHED);
}

static void reports_a_full_disk(void **state)
{
    (void)state;
    CLEANUP(program_deinit) struct program program = {.seed = 4};
    AUTO_CLOSE int fd = open("/dev/full", O_WRONLY);
    assert_false(run_into(&program, fd, 3, UINT64_MAX));
    assert_int_equal(program.records.count, 0);
}

static enum trace_status summarize(const void *records, size_t size, int times)
{
    CLEANUP(trace_summary_deinit) struct trace_summary summary;
    trace_summary_init(&summary, &(struct summary_caches){{1024, 2, 64}, {4096, 4, 64}});
    struct trace_consumer consumer = trace_summary_consumer(&summary);
    struct trace_decoder *decoder = trace_decoder_create(&consumer);
    enum trace_status status = TRACE_OK;
    while (times-- && status == TRACE_OK) status = trace_decoder_feed(decoder, records, size);
    free(trace_summary_text(&summary, trace_decoder_trace(decoder), SIZE_MAX));
    trace_decoder_destroy(decoder);
    return status;
}

static void skips_only_what_it_may(void **state)
{
    (void)state;
    assert_int_equal(summarize((uint8_t[]){FORMAT_FIRST_OPTIONAL, 2, 0xff, 0xff}, 4, 1), TRACE_OK);
    assert_int_equal(summarize((uint8_t[]){FORMAT_PROCESS, 4, PID, 0, 0xff, 0xff}, 6, 1), TRACE_OK);
    assert_int_equal(summarize((uint8_t[]){FORMAT_FIRST_OPTIONAL - 1, 0}, 2, 1), TRACE_NEWER);
}

static void bounds_its_tables(void **state)
{
    (void)state;
    assert_int_equal(summarize((uint8_t[]){FORMAT_FUNCTION, 4, 0, 0, 0, 0}, 6, INT32_MAX), TRACE_OVERSIZED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_was_written),
        cmocka_unit_test(reads_up_to_a_cut),
        cmocka_unit_test(yields_nothing_wrong_from_a_damaged_file),
        cmocka_unit_test(fills_the_limit_and_keeps_to_it),
        cmocka_unit_test(reports_a_full_disk),
        cmocka_unit_test(skips_only_what_it_may),
        cmocka_unit_test(bounds_its_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
