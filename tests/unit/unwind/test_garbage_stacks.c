/* Seeded garbage in stacks. The sanitizers judge these runs too. */
#include <string.h>

#include "child.h"

enum {
    STACK_ROUNDS = 20000,
    STACK_WORDS = 64,
};

/* Mostly an address in code or on the stack, since anything else ends an unwind at once. */
static uint64_t plausible_word(const struct child *child, const native_stack *real, uint64_t *seed)
{
    const struct native_frame *frame = &real->items[1 + fixture_random(seed) % (real->count - 1)];
    uint64_t return_address;
    memcpy(&return_address, child->stack.bytes + (frame->sp - CPU_CALL_PUSHES - child->stack.address),
           sizeof return_address);
    switch (fixture_random(seed) % 6) {
    case 0: return fixture_random(seed);
    case 1: return child->stack.address + fixture_random(seed) % (STACK_WORDS + 8) * sizeof(uint64_t);
    case 2: return return_address + fixture_random(seed) % 2048 - 1024;
    default: return return_address;
    }
}

static void garbage_stacks(void **build)
{
    struct child child = child_start(*build, "signal");
    native_stack real = {0}, frames = {0};
    assert_int_equal(child_unwind(&child, &real), UNWIND_COMPLETE);
    uint64_t seed = 1, words[STACK_WORDS];
    for (int round = 0; round < STACK_ROUNDS; round++) {
        struct registers registers = {.known = fixture_random(&seed) | REGISTER_BIT(REGISTER_SP) |
                                               REGISTER_BIT(REGISTER_PC)};
        for (size_t i = 0; i < REGISTER_COUNT; i++) registers.values[i] = plausible_word(&child, &real, &seed);
        for (size_t i = 0; i < STACK_WORDS; i++) words[i] = plausible_word(&child, &real, &seed);
        if (round % 16) registers.values[REGISTER_SP] = child.stack.address;
        struct stack_copy stack = {(uint8_t *)words, fixture_random(&seed) % sizeof words, child.stack.address};
        unwind_stack(child.space, &registers, &stack, &frames);
        assert_in_range(frames.count, 0, sizeof words);
        VEC_EACH (frame, &frames) {
            assert_non_null(frame->site);
            assert_true(frame->sp <= frame->cfa);
            if (frame != frames.items) assert_int_equal(frame->sp, frame[-1].cfa);
        }
    }
    VEC_FREE(&real);
    VEC_FREE(&frames);
    child_end(&child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_WITH(garbage_stacks, "framed")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
