/* Reading an agent's body, as it should be and after the target has written over it. */
#include "../core/check.h"

#include <string.h>
#include <unistd.h>

#include "cpython/code.h"
#include "heap/weights.h"
#include "util/alloc.h"

enum {
    JOURNAL_WORDS = 64,
    BODY_SIZE = sizeof(struct heap_body) + JOURNAL_WORDS * sizeof(uint64_t),
    PERIOD = 1 << HEAP_FIRST_PERIOD_SHIFT,
};

static uint32_t append(struct heap_body *body, enum heap_record_type type, const void *bytes, uint32_t size)
{
    uint32_t id = body->journal_end;
    memcpy(&body->journal[id], &(struct record){type, size}, sizeof(struct record));
    memcpy(&body->journal[id + 1], bytes, size);
    body->journal_end += heap_record_words(size);
    return id;
}

#define APPEND(body, type, ...) append(body, type, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static struct heap_body *make_body(void)
{
    struct heap_body *body = alloc_zeroed(1, BODY_SIZE);
    body->journal_end = HEAP_FIRST_ID;
    body->period_shift = HEAP_FIRST_PERIOD_SHIFT;
    body->periods[10] = (struct heap_period){.most = 501, .last = 301};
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

/* Returns whether the journal made sense. */
static bool read_into(struct profile *profile, const struct heap_body *body)
{
    CLEANUP(weaver_deinit) struct weaver weaver;
    profile_init(profile);
    weaver_init(&weaver, profile, NATIVE_DEFAULT);
    struct heap_stacks stacks = {.weaver = &weaver,
                                 .modules = module_set_create(),
                                 .pid = getpid(),
                                 .style = EVAL_SHIM_SERIES,
                                 .body = body,
                                 .body_size = BODY_SIZE};
    while (heap_stacks_read(&stacks, 2)) continue;
    uint32_t process = profile_add_process(profile, 1, PROCESS_NONE, "");
    heap_weights_add(&stacks, process, (struct heap_stay){0, (uint64_t)HEAP_PERIODS * PERIOD});
    heap_stacks_deinit(&stacks);
    module_set_destroy(stacks.modules);
    return !stacks.damaged;
}

static void totals_become_weights_and_readings(void **state)
{
    (void)state;
    AUTO_FREE struct heap_body *body = make_body();
    CLEANUP(profile_deinit) struct profile profile;
    assert_true(read_into(&profile, body));
    assert_string_equal(profile.frames.items[profile.stacks.items[1].frame].name, "grow");
    assert_int_equal(profile_total(&profile, WEIGHT_PEAK), 500);
    assert_int_equal(profile_total(&profile, WEIGHT_LEAKED), 300);
    assert_int_equal(profile_total(&profile, WEIGHT_GROWING), 300);
    static const uint64_t levels[] = {0, 0, 500, 300, 300};
    assert_int_equal(profile.memory.count, ARRAY_LENGTH(levels));
    for (size_t i = 0; i < ARRAY_LENGTH(levels); i++) assert_int_equal(profile.memory.items[i].bytes, levels[i]);
}

static void damage_is_noticed_or_harmless(void **state)
{
    (void)state;
    size_t noticed = 0;
    for (uint64_t round = 0, seed = 0; round < 3000; round++) {
        AUTO_FREE struct heap_body *body = make_body();
        uint32_t *words = (uint32_t *)body->journal, value = (uint32_t)random_word(&seed) >> random_below(&seed, 32);
        words[random_below(&seed, 2 * (uint64_t)body->journal_end)] = value;
        if (round % 8 == 0) ((uint32_t *)body)[random_below(&seed, offsetof(struct heap_body, periods) / 4)] = ~value;
        CLEANUP(profile_deinit) struct profile profile;
        noticed += !read_into(&profile, body);
    }
    assert_true(noticed > 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(totals_become_weights_and_readings),
                                       cmocka_unit_test(damage_is_noticed_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
