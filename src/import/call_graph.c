#include "import/call_graph.h"

#include "util/alloc.h"
#include "util/macros.h"

/* A graph has too many paths to list. A call goes under a few of its caller's stacks, where its share is not tiny. */
enum {
    MOST_STACKS_PER_CALL = 32,
    TINY_PARTS = 10000,
};

/* A stack that ends in a function, and how much of the time in that function's callees is taken to be under it. */
struct context {
    uint32_t stack;
    double time;
};

struct node {
    size_t first_call, end_call, next_call; /* those that it makes */
    size_t callers;
    struct call_cost uncalled; /* what no caller accounts for: it was the root of a stack */
    bool seen, done;
    VEC(struct context) contexts;
};

struct builder {
    struct call_graph *graph;
    struct import *import;
    struct node *nodes;
    VEC(uint32_t) order, path; /* in `order`, callees come before their callers, except in cycles */
    uint32_t thread, root;
    double tiny;
};

void call_graph_deinit(struct call_graph *graph)
{
    VEC_FREE(&graph->functions);
    VEC_FREE(&graph->calls);
}

static int compare_calls(const void *left, const void *right)
{
    const struct graph_call *a = left, *b = right;
    if (a->caller != b->caller) return COMPARE(a->caller, b->caller);
    return a->cost.total != b->cost.total ? COMPARE(b->cost.total, a->cost.total) : COMPARE(a->callee, b->callee);
}

static int compare_contexts(const void *left, const void *right)
{
    const struct context *a = left, *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->stack, b->stack);
}

static void link_nodes(struct builder *builder)
{
    struct call_graph *graph = builder->graph;
    for (size_t id = 0; id < graph->functions.count; id++) {
        builder->nodes[id].uncalled = graph->functions.items[id].cost;
        builder->tiny += (double)graph->functions.items[id].cost.self / TINY_PARTS;
    }
    if (graph->calls.count) qsort(graph->calls.items, graph->calls.count, sizeof *graph->calls.items, compare_calls);
    for (size_t i = 0; i < graph->calls.count; i++) {
        const struct graph_call *call = &graph->calls.items[i];
        struct node *caller = &builder->nodes[call->caller], *callee = &builder->nodes[call->callee];
        if (!caller->end_call) caller->first_call = caller->next_call = i;
        caller->end_call = i + 1;
        callee->callers++;
        callee->uncalled.calls -= MIN(callee->uncalled.calls, call->cost.calls);
        callee->uncalled.self -= MIN(callee->uncalled.self, call->cost.self);
        callee->uncalled.total -= MIN(callee->uncalled.total, call->cost.total);
    }
}

/* A nanosecond for each caller can be left over from rounding. */
static bool is_root(const struct node *node)
{
    return !node->callers || node->uncalled.calls || node->uncalled.self > node->callers;
}

/* Depth first, by the heaviest call. */
static void visit(struct builder *builder, uint32_t start)
{
    if (!EXCHANGE(builder->nodes[start].seen, true)) VEC_PUSH(&builder->path, start);
    while (builder->path.count) {
        struct node *node = &builder->nodes[VEC_LAST(&builder->path)];
        if (node->next_call == node->end_call) {
            VEC_PUSH(&builder->order, builder->path.items[--builder->path.count]);
            continue;
        }
        uint32_t callee = builder->graph->calls.items[node->next_call++].callee;
        if (!EXCHANGE(builder->nodes[callee].seen, true)) VEC_PUSH(&builder->path, callee);
    }
}

static void order_nodes(struct builder *builder)
{
    size_t count = builder->graph->functions.count;
    for (uint32_t id = 0; id < count; id++)
        if (!builder->nodes[id].callers) visit(builder, id);
    for (uint32_t id = 0; id < count; id++)
        if (is_root(&builder->nodes[id])) visit(builder, id);
    for (uint32_t id = 0; id < count; id++) visit(builder, id);
}

static void mark_guesses(struct builder *builder)
{
    bool guesses = false;
    for (size_t id = 0; id < builder->graph->functions.count; id++) {
        const struct node *node = &builder->nodes[id];
        guesses |= node->end_call && node->callers + is_root(node) > 1;
    }
    if (!guesses) return;
    struct import *import = builder->import;
    builder->root = import_stack(import, STACK_EMPTY, import_frame(import, "[inferred stacks]", "", 0, 0));
    profile_add_note(&import->profile, "The file names each function's callers, but has no stacks. Those under "
                                       "[inferred stacks] are estimates, and need not have happened. Totals in a "
                                       "graph, a tree or the HTML report follow them.");
}

static bool enter(struct builder *builder, uint32_t parent, uint32_t function, struct call_cost cost)
{
    struct import *import = builder->import;
    struct node *node = &builder->nodes[function];
    uint32_t stack = import_stack(import, parent, builder->graph->functions.items[function].frame);
    /* A call that closes a cycle leads no further. The nanosecond gives a call that took no time a share too. */
    if (!node->done && node->end_call)
        VEC_PUSH(&node->contexts, (struct context){stack, (double)(cost.total - MIN(cost.self, cost.total)) + 1});
    struct profile_entry entry = {.thread = builder->thread, .stack = stack};
    entry.weights[WEIGHT_WALL] = cost.self;
    entry.weights[WEIGHT_CALLS] = profile_has(&import->profile, WEIGHT_CALLS) ? cost.calls : 0;
    import_use_room(import, sizeof entry);
    return import_sample(import, TIME_NONE, &entry);
}

static uint64_t take_share(uint64_t *left, double share)
{
    uint64_t taken = MIN(*left, (uint64_t)((double)*left * MIN(share, 1)));
    *left -= taken;
    return taken;
}

/* The caller's contexts are sorted, and their times add up to `time`. The first gets what rounding leaves. */
static bool share_out(struct builder *builder, const struct graph_call *call, double time)
{
    const struct context *contexts = builder->nodes[call->caller].contexts.items;
    size_t most = MIN(builder->nodes[call->caller].contexts.count, MOST_STACKS_PER_CALL), count = 1;
    double time_left = contexts[0].time;
    while (count < most && (double)call->cost.total * contexts[count].time / time > builder->tiny)
        time_left += contexts[count++].time;
    struct call_cost left = call->cost;
    while (--count) {
        double share = contexts[count].time / MAX(time_left, 1);
        time_left -= contexts[count].time;
        struct call_cost part = {.calls = take_share(&left.calls, share),
                                 .self = take_share(&left.self, share),
                                 .total = take_share(&left.total, share)};
        if (!enter(builder, contexts[count].stack, call->callee, part)) return false;
    }
    return enter(builder, contexts[0].stack, call->callee, left);
}

static bool add_callees(struct builder *builder, uint32_t id)
{
    struct node *node = &builder->nodes[id];
    bool starts_stacks = is_root(node) || (node->end_call && !node->contexts.count);
    if (starts_stacks && !enter(builder, builder->root, id, node->uncalled)) return false;
    node->done = true;
    if (!node->contexts.count) return true;
    qsort(node->contexts.items, node->contexts.count, sizeof *node->contexts.items, compare_contexts);
    double time = 0;
    VEC_EACH (context, &node->contexts) time += context->time;
    for (size_t i = node->first_call; i < node->end_call && builder->import->room; i++)
        if (!share_out(builder, &builder->graph->calls.items[i], time)) return false;
    return true;
}

static void state_totals(const struct call_graph *graph, struct profile *profile)
{
    const struct graph_function *functions = graph->functions.items;
    VEC_EACH (function, &graph->functions)
        VEC_PUSH(&profile->stated_totals, (struct stated_total){ANY_CALLER, function->frame, function->cost.total,
                                                                function->cost.primitive_calls});
    VEC_EACH (call, &graph->calls)
        VEC_PUSH(&profile->stated_totals,
                 (struct stated_total){functions[call->caller].frame, functions[call->callee].frame, call->cost.total,
                                       call->cost.primitive_calls});
}

bool call_graph_import(struct call_graph *graph, struct import *import)
{
    if (!graph->functions.count) return true;
    AUTO_FREE struct node *nodes = alloc_zeroed(graph->functions.count, sizeof *nodes);
    uint32_t process = import_process(import, (struct profile_process){.parent = PROCESS_NONE, .rank = RANK_NONE});
    struct builder builder = {graph, import, nodes, .thread = import_thread(import, process, 0, "")};
    link_nodes(&builder);
    order_nodes(&builder);
    mark_guesses(&builder);
    bool added = true;
    while (added && builder.order.count) added = add_callees(&builder, builder.order.items[--builder.order.count]);
    state_totals(graph, &import->profile);
    for (size_t id = 0; id < graph->functions.count; id++) VEC_FREE(&nodes[id].contexts);
    VEC_FREE(&builder.order);
    VEC_FREE(&builder.path);
    return added;
}
