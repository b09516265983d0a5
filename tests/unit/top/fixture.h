/* Profiles for the view to show. */
#pragma once

#include "../core/check.h"
#include "tools/top/view.h"
#include "util/alloc.h"

#define AUTO_PROFILE CLEANUP(profile_deinit) struct profile
#define AUTO_VIEW CLEANUP(view_deinit) struct view

enum {
    TICK = 10000000, /* nanoseconds */
    THREADS = 3
};

static inline struct profile fixture_profile(void)
{
    struct profile profile;
    profile_init(&profile);
    uint32_t process = profile_add_process(&profile, 10, PROCESS_NONE, "python app.py");
    for (int32_t tid = 10; tid < 10 + THREADS; tid++) profile_add_thread(&profile, process, tid, "");
    return profile;
}

static inline uint32_t fixture_push(struct profile *profile, uint32_t parent, struct frame frame)
{
    return profile_stack(profile, parent, profile_frame(profile, &frame));
}

static inline void fixture_sample(struct profile *profile, uint32_t thread, uint32_t stack, uint64_t ticks,
                                  uint64_t with_gil)
{
    struct profile_entry entry = {
        thread, stack, {[WEIGHT_SAMPLES] = ticks, [WEIGHT_WALL] = ticks * TICK, [WEIGHT_GIL] = with_gil}};
    profile_add_sample(profile, 0, &entry);
}

/* Stacks of a few functions, so that they recurse in every way. */
static inline void fixture_sample_randomly(struct profile *profile, uint64_t *seed)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    for (int i = 0; i < 30; i++) {
        uint32_t stack = STACK_EMPTY;
        for (uint64_t depth = 1 + random_below(seed, 7); depth--;)
            stack = fixture_push(profile, stack,
                                 (struct frame){.name = names[random_below(seed, ARRAY_LENGTH(names))],
                                                .file = "app.py",
                                                .line = 1 + (int32_t)random_below(seed, 2)});
        uint32_t thread = (uint32_t)random_below(seed, THREADS);
        fixture_sample(profile, thread, stack, 1 + random_below(seed, 9), random_below(seed, 2));
    }
}
