/* The process map against a stand-in for the BPF program's, which never hears of a process's end by itself. */
#include <bpf/bpf.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "platform/clock.h"
#include "sampler/bpf/process_map.h"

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

static void test_a_process_that_the_tree_finds_gone_is_followed_no_longer(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) _exit(pause());
    struct process_tree tree = {.stream = stream_create(1 << 20)};
    struct process_map processes = {.tree = &tree};
    process_tree_add(&tree, child, 0, false);
    expect_value(bpf_map_update_elem, entered, child);
    process_map_update(&processes, clock_now());

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    process_tree_update(&tree, clock_now(), false);
    assert_null(process_tree_find(&tree, child));
    expect_value(bpf_map_delete_elem, deleted, child);
    process_map_update(&processes, clock_now());
    process_map_update(&processes, clock_now());

    process_map_deinit(&processes);
    process_tree_deinit(&tree);
    stream_destroy(tree.stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_process_that_the_tree_finds_gone_is_followed_no_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
