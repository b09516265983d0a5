#include "valgrind/tree.h"

#include "util/arena.h"
#include "util/map.h"
#include "util/vec.h"
#include "valgrind/channel.h"

enum {
    MOST_NODES = 1 << 20,
    ITEMS_PER_RECORD = 2048,
    KIND_BITS = 2,
};

static struct arena storage;
static VEC(struct node *) nodes;
static struct map children; /* by parent, kind and value */
static size_t sent;

static struct node *add(struct tool_node key)
{
    struct node *node = arena_alloc(&storage, sizeof *node);
    node->key = key;
    node->cost.node = nodes.count;
    VEC_PUSH(&nodes, node);
    return node;
}

struct node *tree_root(int32_t tid)
{
    return add((struct tool_node){.kind = NODE_THREAD, .value = (uint32_t)tid});
}

struct node *tree_child(struct node *parent, enum tool_node_kind kind, uint32_t value, bool bounded)
{
    struct node *node = parent->last_child;
    if (node && node->key.value == value && node->key.kind == kind) return node;
    uint64_t key = (parent->cost.node << KIND_BITS | kind) << 32 | value;
    node = map_get_pointer(&children, key);
    if (!node && (!bounded || nodes.count < MOST_NODES)) {
        node = add((struct tool_node){.parent = (uint32_t)parent->cost.node, .kind = kind, .value = value});
        map_put_pointer(&children, key, node);
    }
    parent->last_child = node;
    return node;
}

static void send_nodes(void)
{
    static struct tool_node batch[ITEMS_PER_RECORD];
    while (sent < nodes.count) {
        size_t count = 0;
        while (sent < nodes.count && count < ITEMS_PER_RECORD) batch[count++] = nodes.items[sent++]->key;
        channel_send(TOOL_NODES, batch, count * sizeof *batch);
    }
}

static void send_costs(void)
{
    static struct tool_cost batch[ITEMS_PER_RECORD];
    for (size_t next = 0; next < nodes.count;) {
        size_t count = 0;
        for (; next < nodes.count && count < ITEMS_PER_RECORD; next++) {
            struct tool_cost *cost = &nodes.items[next]->cost;
            if (!(cost->instructions | cost->reads | cost->writes | cost->calls)) continue;
            batch[count++] = *cost;
            *cost = (struct tool_cost){.node = next};
        }
        if (count) channel_send(TOOL_COSTS, batch, count * sizeof *batch);
    }
}

void tree_flush(void)
{
    send_nodes();
    send_costs();
}

void tree_clear(void)
{
    arena_deinit(&storage);
    map_deinit(&children);
    nodes.count = sent = 0;
}
