#include "export/text/outline.h"

#include "util/alloc.h"

void outline_init(struct outline *outline)
{
    *outline = (struct outline){0};
    VEC_PUSH(&outline->nodes, (struct outline_node){0});
}

void outline_deinit(struct outline *outline)
{
    VEC_FREE(&outline->nodes);
    map_deinit(&outline->children);
}

uint32_t outline_add(struct outline *outline, uint32_t parent, uint32_t key, const uint64_t *weights)
{
    uint64_t pair = MAP_PAIR(parent, key);
    uint32_t child = (uint32_t)map_get(&outline->children, pair);
    if (child == OUTLINE_ROOT) {
        child = (uint32_t)outline->nodes.count;
        VEC_PUSH(&outline->nodes, (struct outline_node){key, parent, .depth = outline->nodes.items[parent].depth + 1});
        map_put(&outline->children, pair, child);
    }
    weights_add(outline->nodes.items[child].weights, weights);
    return child;
}

struct sibling {
    uint64_t weight;
    uint32_t parent, key, node;
};

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    if (a->parent != b->parent) return COMPARE(a->parent, b->parent);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key, b->key);
}

void outline_sort(struct outline *outline, enum weight weight)
{
    struct outline_node *nodes = outline->nodes.items;
    size_t count = outline->nodes.count - 1;
    AUTO_FREE struct sibling *sorted = alloc_zeroed(count, sizeof *sorted);
    for (uint32_t node = 1; node <= count; node++)
        sorted[node - 1] = (struct sibling){nodes[node].weights[weight], nodes[node].parent, nodes[node].key, node};
    qsort(sorted, count, sizeof *sorted, compare_siblings);
    for (const struct sibling *sibling = sorted; sibling < sorted + count; sibling++) {
        if (sibling == sorted || sibling[-1].parent != sibling->parent) {
            nodes[sibling->parent].first_child = sibling->node;
        } else {
            nodes[sibling[-1].node].next_sibling = sibling->node;
            nodes[sibling->node].place = nodes[sibling[-1].node].place + 1;
        }
    }
}

const struct outline_node *outline_next(const struct outline *outline, const struct outline_node *node, bool descend)
{
    const struct outline_node *nodes = outline->nodes.items;
    if (!node) node = &nodes[OUTLINE_ROOT];
    if (descend && node->first_child) return &nodes[node->first_child];
    while (node->depth && !node->next_sibling) node = &nodes[node->parent];
    return node->depth ? &nodes[node->next_sibling] : NULL;
}
