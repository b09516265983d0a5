#include <string.h>

#include "../core/check.h"
#include "tools/memtrace/summary.h"
#include "util/alloc.h"

static struct frame functions[] = {{.name = "f", .file = "", .short_file = "", .library = ""},
                                   {.name = "g", .file = "", .short_file = "", .library = ""}};
static const struct memtrace trace = {.scope = {"", ""}, .functions = {functions, 2, 2}};
static const struct summary_caches caches = {{256, 2, 64}, {1 << 16, 4, 64}};

static void add(struct trace_summary *summary, uint32_t process, struct trace_access access)
{
    trace_summary_consumer(summary).accesses(summary, &trace, &(struct trace_batch){process, &access, 1});
}

static void a_cache_evicts_the_line_used_longest_ago(void **state)
{
    (void)state;
    CLEANUP(cache_deinit) struct cache cache;
    cache_init(&cache, caches.first);
    const uint64_t addresses[] = {0, 128, 64, 0, 256, 0, 128, 64};
    const bool misses[] = {true, true, true, false, true, false, true, false};
    for (size_t i = 0; i < ARRAY_LENGTH(addresses); i++)
        assert_int_equal(cache_misses(&cache, 0, addresses[i], 8), misses[i]);
    assert_true(cache_misses(&cache, 1, 64, 8));
}

static void counts_each_function_and_the_whole(void **state)
{
    (void)state;
    CLEANUP(trace_summary_deinit) struct trace_summary summary;
    trace_summary_init(&summary, &caches);
    add(&summary, 0, (struct trace_access){.address = 4092, .size = 8, .kind = TRACE_MODIFY, .region = TRACE_FILE});
    add(&summary, 0, (struct trace_access){.address = 4096, .size = 8, .kind = TRACE_READ, .function = 1});
    add(&summary, 1, (struct trace_access){.address = 4096, .size = 8, .kind = TRACE_WRITE, .function = 1});
    add(&summary, 0, (struct trace_access){.address = 9999, .size = 1, .kind = TRACE_FETCH, .function = 1});

    /* Accesses, reads, writes, lines, pages, the two kinds of misses, heap, stack and file. */
    const struct summary_row rows[] = {{{1, 1, 1, 2, 2, 1, 1, 0, 0, 1}}, {{2, 1, 1, 2, 2, 1, 1, 2, 0, 0}}},
                             expected = {{3, 2, 2, 3, 3, 2, 2, 2, 0, 1}}, total = trace_summary_total(&summary);
    assert_memory_equal(summary.rows.items, rows, sizeof rows);
    assert_memory_equal(&total, &expected, sizeof total);
    assert_int_equal(summary.last_fetch_misses, 1);
}

static void says_when_it_stops_telling_lines_apart(void **state)
{
    (void)state;
    CLEANUP(trace_summary_deinit) struct trace_summary summary;
    trace_summary_init(&summary, &caches);
    summary.most_footprints = 40;
    for (uint64_t i = 0; i < 100; i++) add(&summary, 0, (struct trace_access){.address = i << 20, .size = 1});
    assert_int_equal(summary.footprints.count, 40);
    assert_int_equal(summary.lines, 10);
    assert_int_equal(trace_summary_total(&summary).counts[SUMMARY_READS], 100);
    AUTO_FREE char *text = trace_summary_text(&summary, &trace, 1);
    assert_non_null(strstr(text, "lower bounds"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_evicts_the_line_used_longest_ago),
        cmocka_unit_test(counts_each_function_and_the_whole),
        cmocka_unit_test(says_when_it_stops_telling_lines_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
