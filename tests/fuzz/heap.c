/* The heap agent's body, through to the leak report. An input is a body without most of its periods. */
#include <string.h>
#include <unistd.h>

#include "cpython/code.h"
#include "export/export.h"
#include "fuzz.h"
#include "tools/heap/weights.h"

enum {
    HEAD_SIZE = offsetof(struct heap_body, periods[4]),
    SEED_RECORDS_SIZE = 512,
};

static uint32_t append(struct heap_body *body, enum heap_record_type type, const void *bytes, uint32_t size)
{
    uint32_t id = body->records_end;
    memcpy(&body->records[id], &(struct record){type, size}, sizeof(struct record));
    memcpy(&body->records[id + 1], bytes, size);
    body->records_end += heap_record_words(size);
    return id;
}

#define APPEND(body, type, ...) append(body, type, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static struct heap_body *make_body(void)
{
    struct heap_body *body = alloc_zeroed(1, sizeof *body + SEED_RECORDS_SIZE);
    body->records_end = HEAP_FIRST_ID;
    body->period_shift = HEAP_FIRST_PERIOD_SHIFT;
    body->periods[2] = (struct heap_period){.most = 501, .last = 301};
    const struct {
        struct record_mapping mapping;
        char path[8];
    } module = {{.start = 0x1000, .end = 0x2000}, "[jit]"};
    const struct {
        struct code_header header;
        char text[8];
    } code = {{.first_line = 7, .name_size = 4, .file_size = 4}, {'g', 'r', 'o', 'w', 'a', '.', 'p', 'y'}};
    uint32_t module_id = APPEND(body, HEAP_MODULE, module), code_id = APPEND(body, HEAP_CODE, code);
    struct heap_site site = {
        .allocated = {900, 9}, .live = {300, 3}, .at_peak = 500, .most = 500, .growth = UINT64_MAX};
    site.stack.native = APPEND(body, HEAP_NATIVE, (struct heap_native){0, module_id, 0x1800});
    site.stack.python = APPEND(body, HEAP_PYTHON, (struct heap_python){0, code_id, 0, ENTRY_FRAME});
    APPEND(body, HEAP_SITE, site);
    return body;
}

static void read_into(struct profile *profile, const struct heap_body *body, size_t size)
{
    CLEANUP(stack_builder_deinit) struct stack_builder builder;
    profile_init(profile);
    profile->weights = HEAP_WEIGHTS;
    profile->cost = WEIGHT_ALLOCATED;
    profile->duration = (uint64_t)HEAP_PERIODS << HEAP_FIRST_PERIOD_SHIFT;
    stack_builder_init(&builder, profile, NATIVE_DEFAULT);
    CLEANUP(heap_pools_deinit) struct heap_pools pools = {0};
    struct heap_stacks stacks = {.builder = &builder,
                                 .modules = module_set_create(),
                                 .pools = &pools,
                                 .pid = getpid(),
                                 .style = (enum eval_style)(body->foreign % (EVAL_SHIM_SERIES + 1)),
                                 .body = body,
                                 .body_size = size};
    for (bool more = true; more;) more = heap_stacks_read(&stacks, 2);
    heap_weights_add(&stacks, profile_add_process(profile, 1, PROCESS_NONE, ""),
                     (struct heap_interval){0, profile->duration}, &(struct heap_sums){0});
    heap_stacks_deinit(&stacks);
    module_set_destroy(stacks.modules);
}

static void check_seed(const struct heap_body *body)
{
    static const uint64_t levels[] = {0, 0, 500, 300, 300};
    CLEANUP(profile_deinit) struct profile profile;
    read_into(&profile, body, sizeof *body + SEED_RECORDS_SIZE);
    FUZZ_CHECK(strcmp(profile.frames.items[profile.stacks.items[1].frame].name, "grow") == 0);
    FUZZ_CHECK(profile_total(&profile, WEIGHT_PEAK) == 500 && profile_total(&profile, WEIGHT_GROWING) == 300);
    FUZZ_CHECK(profile.memory.count == ARRAY_LENGTH(levels));
    for (size_t i = 0; i < ARRAY_LENGTH(levels); i++) FUZZ_CHECK(profile.memory.items[i].bytes == levels[i]);
}

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    if (number) return false;
    AUTO_FREE struct heap_body *body = make_body();
    check_seed(body);
    bytes_put(seed, body, HEAD_SIZE);
    bytes_put(seed, body->records, body->records_end * sizeof *body->records);
    return true;
}

void fuzz_run(const uint8_t *data, size_t size)
{
    if (size < HEAD_SIZE) return;
    size_t body_size = sizeof(struct heap_body) + size - HEAD_SIZE;
    AUTO_FREE struct heap_body *body = alloc_zeroed(1, body_size);
    memcpy(body, data, HEAD_SIZE);
    memcpy(body->records, data + HEAD_SIZE, size - HEAD_SIZE);
    CLEANUP(profile_deinit) struct profile profile;
    read_into(&profile, body, body_size);
    FILE *out = alloc_check(fopen("/dev/null", "we"));
    export_format_named("text")->write(out, &profile, &(struct export_options){.title = ""});
    fclose(out);
}
