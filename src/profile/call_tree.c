#include "profile/call_tree.h"

#include <string.h>

#include "util/alloc.h"

/* While the tree is built, its nodes are in order of creation, each after its parent. */
struct builder {
    struct call_tree *tree;
    const struct profile *profile;
    const struct call_tree_options *options;
    struct map children; /* (parent node, label) to node */
    struct map stacks;   /* (the node that the stack hangs from, stack) to node */
    struct map threads;  /* thread to the node that its stacks hang from */
    VEC(uint32_t) pending;
};

static uint32_t child_node(struct builder *builder, uint32_t parent, uint32_t label)
{
    uint32_t node = (uint32_t)map_get(&builder->children, MAP_PAIR(parent, label));
    if (node != CALL_TREE_ROOT) return node;
    struct call_tree *tree = builder->tree;
    node = (uint32_t)tree->nodes.count;
    uint32_t depth = tree->nodes.items[parent].depth + 1;
    VEC_PUSH(&tree->nodes, (struct call_node){.parent = parent, .label = label, .depth = depth, .size = 1});
    map_put(&builder->children, MAP_PAIR(parent, label), node);
    return node;
}

static uint32_t process_node(struct builder *builder, uint32_t process)
{
    for (; process != PROCESS_NONE; process = builder->profile->processes.items[process].parent)
        VEC_PUSH(&builder->pending, process);
    uint32_t node = CALL_TREE_ROOT;
    while (builder->pending.count) {
        process = builder->pending.items[--builder->pending.count];
        node = child_node(builder, node, label_table_process(&builder->tree->table, process));
    }
    return node;
}

static uint32_t thread_node(struct builder *builder, uint32_t thread)
{
    uint32_t node = (uint32_t)map_get(&builder->threads, thread);
    if (node != CALL_TREE_ROOT) return node;
    if (builder->options->processes) node = process_node(builder, builder->profile->threads.items[thread].process);
    if (builder->options->threads) node = child_node(builder, node, label_table_thread(&builder->tree->table, thread));
    if (node != CALL_TREE_ROOT) map_put(&builder->threads, thread, node);
    return node;
}

/* Climbs only as far as a stack seen before, so that a deep prefix which many stacks share is walked once. */
static uint32_t stack_node(struct builder *builder, uint32_t top, uint32_t stack)
{
    const struct stack *stacks = builder->profile->stacks.items;
    for (; stack != STACK_EMPTY && !map_get(&builder->stacks, MAP_PAIR(top, stack)); stack = stacks[stack].parent)
        VEC_PUSH(&builder->pending, stack);
    uint32_t node = stack == STACK_EMPTY ? top : (uint32_t)map_get(&builder->stacks, MAP_PAIR(top, stack));
    while (builder->pending.count) {
        stack = builder->pending.items[--builder->pending.count];
        node = child_node(builder, node, label_table_frame(&builder->tree->table, stacks[stack].frame));
        map_put(&builder->stacks, MAP_PAIR(top, stack), node);
    }
    return node;
}

/* The self weight lies where the chain of callers ends. */
static uint32_t inverted_node(struct builder *builder, uint32_t top, uint32_t stack)
{
    uint64_t key = MAP_PAIR(top, stack);
    uint32_t node = (uint32_t)map_get(&builder->stacks, key);
    if (node != CALL_TREE_ROOT) return node;
    const struct stack *stacks = builder->profile->stacks.items;
    for (node = top; stack != STACK_EMPTY; stack = stacks[stack].parent)
        node = child_node(builder, node, label_table_frame(&builder->tree->table, stacks[stack].frame));
    if (node != CALL_TREE_ROOT) map_put(&builder->stacks, key, node);
    return node;
}

static void add_entries(struct call_tree *tree, const struct profile *profile, const struct call_tree_options *options)
{
    struct builder builder = {.tree = tree, .profile = profile, .options = options};
    VEC_EACH (entry, &profile->entries) {
        uint64_t weight = entry->weights[options->weight];
        if (!weight) continue;
        uint32_t top = thread_node(&builder, entry->thread);
        uint32_t node = (options->callers ? inverted_node : stack_node)(&builder, top, entry->stack);
        tree->nodes.items[node].self += weight;
        tree->nodes.items[node].total += weight;
    }
    map_deinit(&builder.children);
    map_deinit(&builder.stacks);
    map_deinit(&builder.threads);
    VEC_FREE(&builder.pending);
}

static void sum_subtrees(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    for (size_t index = tree->nodes.count - 1; index != CALL_TREE_ROOT; index--) {
        nodes[nodes[index].parent].total += nodes[index].total;
        nodes[nodes[index].parent].size += nodes[index].size;
    }
}

/* Digits compare as numbers, so that a function's lines come in their order. */
static int compare_labels(const void *left, const void *right, void *context)
{
    const struct label *labels = context;
    return strverscmp(labels[*(const uint32_t *)left].text, labels[*(const uint32_t *)right].text);
}

/* Every node but the root, sorted by label. Labels are few and nodes many, so only the labels are compared. */
static uint32_t *nodes_by_label(const struct call_tree *tree)
{
    size_t label_count = tree->table.labels.count;
    AUTO_FREE uint32_t *labels = alloc_zeroed(label_count, sizeof *labels);
    for (uint32_t label = 0; label < label_count; label++) labels[label] = label;
    qsort_r(labels, label_count, sizeof *labels, compare_labels, tree->table.labels.items);

    AUTO_FREE uint32_t *places = alloc_zeroed(label_count, sizeof *places);
    for (uint32_t node = 1; node < tree->nodes.count; node++) places[tree->nodes.items[node].label]++;
    for (uint32_t index = 0, place = 0; index < label_count; index++) {
        uint32_t count = EXCHANGE(places[labels[index]], place);
        place += count;
    }
    uint32_t *nodes = alloc_zeroed(tree->nodes.count, sizeof *nodes);
    for (uint32_t node = 1; node < tree->nodes.count; node++) nodes[places[tree->nodes.items[node].label]++] = node;
    return nodes;
}

/* Each node's distance from its parent in depth-first order. */
static uint32_t *offsets_from_parents(const struct call_tree *tree)
{
    AUTO_FREE uint32_t *sorted = nodes_by_label(tree);
    AUTO_FREE uint32_t *filled = alloc_zeroed(tree->nodes.count, sizeof *filled);
    uint32_t *offsets = alloc_zeroed(tree->nodes.count, sizeof *offsets);
    for (size_t index = 0; index < tree->nodes.count - 1; index++) {
        const struct call_node *node = &tree->nodes.items[sorted[index]];
        offsets[sorted[index]] = 1 + filled[node->parent];
        filled[node->parent] += node->size;
    }
    return offsets;
}

static void order_depth_first(struct call_tree *tree)
{
    AUTO_FREE uint32_t *positions = offsets_from_parents(tree);
    struct call_node *ordered = alloc_zeroed(tree->nodes.capacity, sizeof *ordered);
    for (size_t index = 0; index < tree->nodes.count; index++) {
        struct call_node node = tree->nodes.items[index];
        node.parent = positions[node.parent];
        positions[index] += node.parent;
        ordered[positions[index]] = node;
    }
    free(EXCHANGE(tree->nodes.items, ordered));
}

void call_tree_init(struct call_tree *tree, const struct profile *profile, const struct call_tree_options *options)
{
    *tree = (struct call_tree){.table = {.profile = profile, .style = options->labels}};
    VEC_PUSH(&tree->nodes, (struct call_node){.size = 1});
    add_entries(tree, profile, options);
    sum_subtrees(tree);
    order_depth_first(tree);
}

void call_tree_deinit(struct call_tree *tree)
{
    label_table_deinit(&tree->table);
    VEC_FREE(&tree->nodes);
}

const struct label *call_tree_label(const struct call_tree *tree, const struct call_node *node)
{
    return &tree->table.labels.items[node->label];
}
