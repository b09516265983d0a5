/* The roster against a stand-in for the BPF program's map, which never hears of a process's end by itself. */
#include <bpf/bpf.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/bpf/roster.h"
#include "check.h"
#include "os/clock.h"

int bpf_map_update_elem(int fd, const void *key, const void *value, __u64 flags)
{
    (void)fd, (void)value, (void)flags;
    pid_t entered = *(const pid_t *)key;
    check_expected(entered);
    return 0;
}

int bpf_map_delete_elem(int fd, const void *key)
{
    (void)fd;
    pid_t deleted = *(const pid_t *)key;
    check_expected(deleted);
    return 0;
}

static void test_a_process_that_the_family_finds_gone_is_followed_no_longer(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) _exit(pause());
    struct family family = {.stream = stream_create(1 << 20)};
    struct roster roster = {.family = &family};
    family_add(&family, child, 0, false);
    expect_value(bpf_map_update_elem, entered, child);
    roster_update(&roster, clock_now());

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    family_update(&family, clock_now(), false);
    assert_null(family_find(&family, child));
    expect_value(bpf_map_delete_elem, deleted, child);
    roster_update(&roster, clock_now());
    roster_update(&roster, clock_now());

    roster_deinit(&roster);
    family_deinit(&family);
    stream_destroy(family.stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_process_that_the_family_finds_gone_is_followed_no_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
