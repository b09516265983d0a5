#include "agent/calls/tree.h"

#include "agent/calls/globals.h"

enum {
    BATCH = 16
};

static uint64_t key_for(uint32_t parent, uint32_t function)
{
    return ((uint64_t)function << 20) + parent;
}

/* A slot holds only the number of a node, and the node holds the key. */
static uint64_t key_of(const void *slot)
{
    const struct calls_node *node = &globals.body->nodes[*(const uint32_t *)slot];
    return key_for(node->parent, node->function);
}

static const struct hash_table_type index_type = {sizeof(uint32_t), key_of, .least_bits = 6, .most_percent = 50};

static bool take_batch(struct tree *tree, uint32_t ceiling)
{
    uint32_t first = __atomic_load_n(&globals.body->node_count, __ATOMIC_RELAXED);
    do
        if (first + BATCH > ceiling) return false;
    while (!__atomic_compare_exchange_n(&globals.body->node_count, &first, first + BATCH, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
    tree->next_node = first ? first : 1;
    tree->end_node = first + BATCH;
    return true;
}

static uint32_t make_node(struct tree *tree, uint32_t parent, uint32_t function, uint32_t ceiling)
{
    if (tree->next_node == tree->end_node && !take_batch(tree, ceiling)) return 0;
    if (tree->next_node >= ceiling) return 0;
    struct calls_node *node = &globals.body->nodes[tree->next_node];
    node->parent = parent;
    __atomic_store_n(&node->function, function, __ATOMIC_RELEASE);
    return tree->next_node++;
}

__attribute__((noinline)) static uint32_t add_child(struct tree *tree, uint32_t parent, uint32_t function,
                                                    uint32_t ceiling)
{
    uint32_t node = hash_table_reserve(&tree->index, &index_type) ? make_node(tree, parent, function, ceiling) : 0;
    if (node) hash_table_insert(&tree->index, &index_type, &node);
    return node;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t function, uint32_t ceiling)
{
    const uint32_t *slot;
    HASH_TABLE_PROBE (slot, &tree->index, key_for(parent, function))
        if (globals.body->nodes[*slot].parent == parent && globals.body->nodes[*slot].function == function)
            return *slot;
    return add_child(tree, parent, function, ceiling);
}

bool tree_init(struct tree *tree, uint32_t thread)
{
    uint32_t ceiling = globals.settings.most_stacks + CALLS_SPARE_NODES;
    *tree = (struct tree){0};
    if (!take_batch(tree, ceiling) || !hash_table_reserve(&tree->index, &index_type)) return false;
    tree->root = make_node(tree, thread, CALLS_ROOT, ceiling);
    tree->truncated = add_child(tree, tree->root, CALLS_TRUNCATED, ceiling);
    tree->suspended = add_child(tree, tree->root, CALLS_SUSPENDED, ceiling);
    return true;
}

void tree_deinit(struct tree *tree)
{
    hash_table_deinit(&tree->index, &index_type);
}
