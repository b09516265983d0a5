#include "agent/calls/tree.h"

#include <stdlib.h>

#include "agent/calls/session.h"

enum {
    BATCH = 16,
    FIRST_SLOTS = 64
};

/* The slot that holds the node, or else the free one where it belongs. */
static uint32_t *find_slot(const struct tree *tree, uint32_t parent, uint32_t function)
{
    uint64_t hash = ((uint64_t)function << 32 | parent) * UINT64_C(0x9e3779b97f4a7c15);
    for (uint32_t i = (uint32_t)(hash >> 40 ^ hash >> 20);; i++) {
        uint32_t *slot = &tree->slots[i & tree->mask];
        const struct calls_node *node = &session.body->nodes[*slot];
        if ((node->parent == parent && node->function == function) || !*slot) return slot;
    }
}

static bool resize(struct tree *tree, uint32_t capacity)
{
    uint32_t *old = tree->slots, old_capacity = old ? tree->mask + 1 : 0;
    uint32_t *slots = calloc(capacity, sizeof *slots);
    if (!slots) return false;
    tree->slots = slots;
    tree->mask = capacity - 1;
    for (uint32_t i = 0; i < old_capacity; i++) {
        const struct calls_node *node = &session.body->nodes[old[i]];
        if (old[i]) *find_slot(tree, node->parent, node->function) = old[i];
    }
    free(old);
    return true;
}

static bool take_batch(struct tree *tree, uint32_t ceiling)
{
    uint32_t first = __atomic_load_n(&session.body->node_count, __ATOMIC_RELAXED);
    do
        if (first + BATCH > ceiling) return false;
    while (!__atomic_compare_exchange_n(&session.body->node_count, &first, first + BATCH, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
    tree->next_node = first ? first : 1;
    tree->end_node = first + BATCH;
    return true;
}

static uint32_t make_node(struct tree *tree, uint32_t parent, uint32_t function, uint32_t ceiling)
{
    if (tree->next_node == tree->end_node && !take_batch(tree, ceiling)) return 0;
    if (tree->next_node >= ceiling) return 0;
    struct calls_node *node = &session.body->nodes[tree->next_node];
    node->parent = parent;
    __atomic_store_n(&node->function, function, __ATOMIC_RELEASE);
    return tree->next_node++;
}

__attribute__((noinline)) static uint32_t add_child(struct tree *tree, uint32_t parent, uint32_t function,
                                                    uint32_t ceiling)
{
    if (tree->count > tree->mask / 2 && !resize(tree, 2 * (tree->mask + 1))) return 0;
    uint32_t *slot = find_slot(tree, parent, function);
    *slot = make_node(tree, parent, function, ceiling);
    tree->count += *slot != 0;
    return *slot;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t function, uint32_t ceiling)
{
    uint32_t node = *find_slot(tree, parent, function);
    return node ? node : add_child(tree, parent, function, ceiling);
}

bool tree_init(struct tree *tree, uint32_t thread)
{
    uint32_t ceiling = session.settings.most_stacks + CALLS_SPARE_NODES;
    *tree = (struct tree){0};
    if (!take_batch(tree, ceiling) || !resize(tree, FIRST_SLOTS)) return false;
    tree->root = make_node(tree, thread, CALLS_ROOT, ceiling);
    tree->truncated = add_child(tree, tree->root, CALLS_TRUNCATED, ceiling);
    tree->suspended = add_child(tree, tree->root, CALLS_SUSPENDED, ceiling);
    return true;
}

void tree_deinit(struct tree *tree)
{
    free(tree->slots);
}
