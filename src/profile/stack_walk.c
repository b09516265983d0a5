#include "profile/stack_walk.h"

#include <string.h>

#include "util/alloc.h"

/* Lists of stacks end with STACK_EMPTY. Entries are numbered from 1. The walk takes the lists apart as it goes. */
struct walk_node {
    uint32_t first_child, next_sibling;
    uint32_t first_entry;
};

void stack_walk_init(struct stack_walk *walk, const struct profile *profile)
{
    *walk = (struct stack_walk){
        .profile = profile,
        .nodes = alloc_zeroed(profile->stacks.count, sizeof *walk->nodes),
        .next_entry = alloc_zeroed(profile->entries.count + 1, sizeof *walk->next_entry),
        .first_of_thread = alloc_zeroed(profile->threads.count, sizeof *walk->first_of_thread),
        .next_of_thread = alloc_zeroed(profile->entries.count + 1, sizeof *walk->next_of_thread),
    };
    for (uint32_t number = 1; number <= profile->entries.count; number++)
        walk->next_of_thread[number] =
            EXCHANGE(walk->first_of_thread[profile->entries.items[number - 1].thread], number);
}

void stack_walk_deinit(struct stack_walk *walk)
{
    free(walk->nodes);
    free(walk->next_entry);
    free(walk->first_of_thread);
    free(walk->next_of_thread);
}

static bool is_chosen(const struct walk_node *node)
{
    return node->first_child || node->first_entry;
}

void stack_walk_add(struct stack_walk *walk, const struct profile_entry *entry)
{
    uint32_t stack = entry->stack, number = (uint32_t)(entry - walk->profile->entries.items) + 1;
    if (stack == STACK_EMPTY) return;
    bool linked = is_chosen(&walk->nodes[stack]);
    walk->next_entry[number] = EXCHANGE(walk->nodes[stack].first_entry, number);
    while (!linked) {
        uint32_t parent = walk->profile->stacks.items[stack].parent;
        linked = parent == STACK_EMPTY || is_chosen(&walk->nodes[parent]);
        walk->nodes[stack].next_sibling = EXCHANGE(walk->nodes[parent].first_child, stack);
        stack = parent;
    }
}

void stack_walk_add_thread(struct stack_walk *walk, uint32_t thread)
{
    for (uint32_t number = walk->first_of_thread[thread]; number; number = walk->next_of_thread[number])
        stack_walk_add(walk, &walk->profile->entries.items[number - 1]);
}

static void take_entries(struct stack_walk *walk)
{
    memset(walk->self, 0, sizeof walk->self);
    for (uint32_t number = EXCHANGE(walk->nodes[walk->stack].first_entry, 0); number; number = walk->next_entry[number])
        weights_add(walk->self, walk->profile->entries.items[number - 1].weights);
}

bool stack_walk_next(struct stack_walk *walk)
{
    if (walk->entering)
        weights_add(walk->sums, walk->self);
    else
        walk->stack = walk->profile->stacks.items[walk->stack].parent;
    struct walk_node *node = &walk->nodes[walk->stack];
    walk->entering = node->first_child != STACK_EMPTY;
    if (walk->entering) {
        walk->stack = EXCHANGE(node->first_child, walk->nodes[node->first_child].next_sibling);
        take_entries(walk);
    }
    return walk->stack != STACK_EMPTY;
}
