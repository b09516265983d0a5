/*
 * A depth-first walk over the stacks of chosen entries and their callers. It takes time in proportion to the stacks
 * that it visits, at any depth, so one walker can serve many small sets of entries in turn.
 *
 * Each stack but the empty one is entered and later left. Its total is the growth of `sums` between the two.
 */
#pragma once

#include "profile/profile.h"

struct stack_walk {
    uint32_t stack;
    bool entering;
    uint64_t self[WEIGHT_COUNT]; /* on entering: the stack's own weights, which `sums` does not hold yet */
    uint64_t sums[WEIGHT_COUNT];

    const struct profile *profile;
    struct walk_node *nodes;
    uint32_t *next_entry, *first_of_thread, *next_of_thread;
};

/* The profile must not change while the walk lives. */
void stack_walk_init(struct stack_walk *walk, const struct profile *profile);
void stack_walk_deinit(struct stack_walk *walk);

/* Chooses one of the profile's entries, at most once for each walk. */
void stack_walk_add(struct stack_walk *walk, const struct profile_entry *entry);
/* Chooses all entries of a thread. */
void stack_walk_add_thread(struct stack_walk *walk, uint32_t thread);
/* Takes a step. After it has returned false, entries can be added for the next walk. */
bool stack_walk_next(struct stack_walk *walk);
