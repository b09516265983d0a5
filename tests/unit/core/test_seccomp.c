#include <linux/seccomp.h>

#include "check.h"
#include "inject/seccomp.h"
#include "util/alloc.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define IF(test, value, skip_if_so, skip_if_not) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, skip_if_so, skip_if_not)
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, action)

static void follows_the_number_of_the_call(void **state)
{
    (void)state;
    const struct sock_filter filter[] = {
        LOAD(arch),
        IF(BPF_JEQ, 0, 6, 0),
        LOAD(nr),
        IF(BPF_JGE, 100, 4, 0),
        IF(BPF_JEQ, 7, 0, 1),
        ANSWER(SECCOMP_RET_ERRNO | 1),
        IF(BPF_JSET, 8, 2, 0),
        ANSWER(SECCOMP_RET_ALLOW),
        ANSWER(SECCOMP_RET_KILL_PROCESS),
        ANSWER(SECCOMP_RET_TRAP),
    };
    for (long call = 0; call < 200; call++)
        assert_int_equal(seccomp_may_kill(filter, ARRAY_LENGTH(filter), call), call >= 100 || call & 8);
}

static void takes_the_worst_of_any_arguments(void **state)
{
    (void)state;
    const struct sock_filter filter[] = {
        LOAD(nr),
        IF(BPF_JEQ, 5, 0, 3),
        LOAD(args),
        IF(BPF_JEQ, 5, 1, 0),
        ANSWER(SECCOMP_RET_KILL_THREAD),
        ANSWER(SECCOMP_RET_ALLOW),
    };
    assert_true(seccomp_may_kill(filter, ARRAY_LENGTH(filter), 5));
    assert_false(seccomp_may_kill(filter, ARRAY_LENGTH(filter), 6));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_number_of_the_call),
        cmocka_unit_test(takes_the_worst_of_any_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
