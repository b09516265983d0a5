#include <string.h>

#include "check.h"
#include "resolve/resolver.h"
#include "util/alloc.h"

/* No process has such ids. */
enum {
    PARENT = INT32_MAX - 1,
    CHILD = INT32_MAX
};

static void take(struct resolver *resolver, enum record_type type, const void *body, uint32_t size)
{
    AUTO_FREE struct record *record = alloc_zeroed(1, sizeof *record + size);
    *record = (struct record){.type = type, .size = size};
    memcpy(record->body, body, size);
    resolver_take(resolver, record);
}

/* A full stream drops any record. */
static void test_a_process_whose_announcement_was_lost_can_have_a_child(void **state)
{
    (void)state;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    CLEANUP(resolver_deinit) struct resolver resolver;
    resolver_init(&resolver, &profile, NATIVE_NONE, true);
    take(&resolver, RECORD_MAPS_END, &(struct record_task){.pid = PARENT}, sizeof(struct record_task));
    take(&resolver, RECORD_PROCESS, &(struct record_process){CHILD, PARENT}, sizeof(struct record_process));
    take(&resolver, RECORD_NAME, &(struct record_task){CHILD, CHILD}, sizeof(struct record_task));
    const struct profile_process *child = &VEC_LAST(&profile.processes);
    assert_int_equal(child->pid, CHILD);
    assert_string_equal(child->command, "");
    assert_int_equal(profile.processes.items[child->parent].pid, PARENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_process_whose_announcement_was_lost_can_have_a_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
