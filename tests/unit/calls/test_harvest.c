/* Reading the calls agent's shared memory, which the target can have filled with anything. */
#include <sys/mman.h>

#include "../core/check.h"
#include "calls/gatherer.h"

enum {
    STACKS = 4096,
    ROUNDS = 40,
    NAMES_USED = 256,
};

typedef void filler(struct calls_body *body, uint64_t *seed);

static void gather(struct profile *profile, filler *fill, uint64_t *seed)
{
    profile_init(profile);
    struct gatherer gatherer = {.profile = profile, .settings.most_stacks = STACKS};
    struct visit_plan plan = gatherer_init(&gatherer);
    void *body = mmap(NULL, plan.body_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(body, MAP_FAILED);
    struct guest guest = {.command = "python", .body = body, .ended = true};
    plan.arrived(plan.context, &guest);
    fill(body, seed);
    plan.gone(plan.context, &guest);
    munmap(body, plan.body_size);
    gatherer_deinit(&gatherer);
}

static uint32_t near_or_wild(uint64_t *seed, uint32_t near)
{
    return (uint32_t)(random_below(seed, 8) ? random_below(seed, near) : random_word(seed));
}

static void fill_with_garbage(struct calls_body *body, uint64_t *seed)
{
    body->thread_count = near_or_wild(seed, 8);
    body->node_count = near_or_wild(seed, STACKS);
    for (int i = 0; i < 8; i++) body->threads[i].node = near_or_wild(seed, STACKS);
    for (int i = 0; i < NAMES_USED; i++) {
        body->names[i] = (uint8_t)(i % 2 ? 0 : random_word(seed));
        body->names[CALLS_NAMES_SIZE - 1 - i] = (uint8_t)random_word(seed);
    }
    for (uint32_t i = 0; i < STACKS; i++) {
        uint32_t function = near_or_wild(seed, i < 32 ? CALLS_FIRST_FUNCTION : NAMES_USED);
        body->nodes[i] = (struct calls_node){.parent = near_or_wild(seed, i + 2),
                                             .function = i % 5 ? function : CALLS_NAMES_SIZE - function,
                                             .calls = random_below(seed, 100),
                                             .wall = random_below(seed, 100),
                                             .waited = random_word(seed) >> random_below(seed, 64)};
    }
}

static void test_garbage_gives_a_sound_profile(void **state)
{
    (void)state;
    uint64_t seed = 1, entries = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct profile profile;
        gather(&profile, fill_with_garbage, &seed);
        VEC_EACH (entry, &profile.entries) {
            assert_true(entry->thread < profile.threads.count);
            assert_in_range(entry->stack, 1, profile.stacks.count - 1);
            assert_true(entry->weights[WEIGHT_CPU] <= entry->weights[WEIGHT_WALL]);
        }
        entries += profile.entries.count;
        profile_deinit(&profile);
    }
    assert_true(entries > ROUNDS);
}

static void fill_with_a_chain(struct calls_body *body, __attribute__((unused)) uint64_t *seed)
{
    body->thread_count = 1;
    body->node_count = STACKS;
    body->nodes[1].function = CALLS_ROOT;
    for (uint32_t i = 2; i < STACKS; i++)
        body->nodes[i] = (struct calls_node){.parent = i - 1, .function = CALLS_TRUNCATED, .calls = 1};
}

static void test_no_stack_is_deeper_than_the_agent_makes_them(void **state)
{
    (void)state;
    struct profile profile;
    gather(&profile, fill_with_a_chain, NULL);
    assert_int_equal(profile_total(&profile, WEIGHT_CALLS), CALLS_MOST_DEPTH + 3);
    profile_deinit(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_garbage_gives_a_sound_profile),
        cmocka_unit_test(test_no_stack_is_deeper_than_the_agent_makes_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
