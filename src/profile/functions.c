#include "profile/functions.h"

#include <string.h>

#include "profile/stack_walk.h"
#include "util/alloc.h"
#include "util/macros.h"

/* Strings are interned, and there is no padding, so these can be hashed and compared as bytes. */
struct identity {
    const char *name, *path;
    int32_t first_line, line;
};

struct edge_identity {
    uint32_t caller, callee;
    int32_t line;
};

struct builder {
    struct function_table *table;
    const struct profile *profile;
    struct function_options options;
    struct stack_walk walk;
    struct map row_index, edge_index;
    uint32_t *activations; /* by row: how often it is in the walk's stack */
    VEC(uint32_t) path;    /* the edges along that stack */
};

static struct identity identity_of(const struct frame *frame, bool by_line)
{
    const char *path = *frame->file ? frame->file : frame->library;
    return (struct identity){frame->name, path, frame->first_line, by_line ? frame->line : 0};
}

static uint32_t intern_row(struct builder *builder, const struct frame *frame)
{
    struct function_table *table = builder->table;
    struct identity wanted = identity_of(frame, builder->options.by_line);
    uint64_t key = map_hash(&wanted, sizeof wanted, 0);
    for (uintptr_t number; (number = map_get(&builder->row_index, key)); key++) {
        struct identity found = identity_of(table->rows.items[number - 1].frame, builder->options.by_line);
        if (memcmp(&found, &wanted, sizeof wanted) == 0) return (uint32_t)number - 1;
    }
    VEC_PUSH(&table->rows, (struct function){.frame = frame});
    map_put(&builder->row_index, key, table->rows.count);
    return (uint32_t)table->rows.count - 1;
}

static uint32_t row_of(struct builder *builder, uint32_t stack)
{
    if (stack == STACK_EMPTY) return FUNCTION_NONE;
    uint32_t frame = builder->profile->stacks.items[stack].frame, *row = &builder->table->row_of_frame[frame];
    if (*row == FUNCTION_NONE) *row = intern_row(builder, &builder->profile->frames.items[frame]);
    return *row;
}

static uint32_t intern_edge(struct builder *builder, struct edge_identity wanted)
{
    struct function_table *table = builder->table;
    uint64_t key = map_hash(&wanted, sizeof wanted, 0);
    for (uintptr_t number; (number = map_get(&builder->edge_index, key)); key++) {
        const struct function_edge *edge = &table->edges.items[number - 1];
        if (edge->caller == wanted.caller && edge->callee == wanted.callee && edge->line == wanted.line)
            return (uint32_t)number - 1;
    }
    VEC_PUSH(&table->edges, (struct function_edge){wanted.caller, wanted.callee, .line = wanted.line});
    map_put(&builder->edge_index, key, table->edges.count);
    return (uint32_t)table->edges.count - 1;
}

/* The edge by which the walk enters or leaves its stack. */
static struct function_edge *current_edge(struct builder *builder, uint32_t callee)
{
    if (!builder->walk.entering) return &builder->table->edges.items[builder->path.items[--builder->path.count]];
    const struct profile *profile = builder->profile;
    uint32_t parent = profile->stacks.items[builder->walk.stack].parent;
    struct edge_identity identity = {row_of(builder, parent), callee, 0};
    if (parent != STACK_EMPTY && builder->options.edges == EDGES_BY_LINE)
        identity.line = profile->frames.items[profile->stacks.items[parent].frame].line;
    VEC_PUSH(&builder->path, intern_edge(builder, identity));
    return &builder->table->edges.items[VEC_LAST(&builder->path)];
}

static void charge(struct function_cost *cost, const struct stack_walk *walk, bool outermost)
{
    if (walk->entering) weights_add(cost->self, walk->self);
    if (!outermost) return;
    if (walk->entering) {
        cost->primitive_calls += walk->self[WEIGHT_CALLS];
        weights_subtract(cost->total, walk->sums);
    } else {
        weights_add(cost->total, walk->sums);
        cost->total[WEIGHT_LONGEST_CALL] = 0; /* a maximum has no total */
    }
}

static void walk_stacks(struct builder *builder)
{
    while (stack_walk_next(&builder->walk)) {
        uint32_t row = row_of(builder, builder->walk.stack), *activations = &builder->activations[row];
        bool outermost = builder->walk.entering ? (*activations)++ == 0 : --*activations == 0;
        charge(&builder->table->rows.items[row].cost, &builder->walk, outermost);
        if (builder->options.edges) charge(&current_edge(builder, row)->cost, &builder->walk, outermost);
    }
}

/* NULL if no stack has that function or that call. */
static struct function_cost *cost_for(struct builder *builder, const struct stated_total *stated)
{
    struct function_table *table = builder->table;
    uint32_t callee = table->row_of_frame[stated->callee];
    if (stated->caller == ANY_CALLER) return callee == FUNCTION_NONE ? NULL : &table->rows.items[callee].cost;
    struct edge_identity identity = {table->row_of_frame[stated->caller], callee, 0};
    if (builder->options.edges == EDGES_BY_LINE) identity.line = builder->profile->frames.items[stated->caller].line;
    if (identity.caller == FUNCTION_NONE || !map_get(&builder->edge_index, map_hash(&identity, sizeof identity, 0)))
        return NULL;
    uint32_t edge = intern_edge(builder, identity);
    return &table->edges.items[edge].cost;
}

static void take_stated_totals(struct builder *builder)
{
    VEC_EACH (stated, &builder->profile->stated_totals) {
        struct function_cost *cost = cost_for(builder, stated);
        if (cost) cost->total[WEIGHT_WALL] = cost->primitive_calls = 0;
    }
    VEC_EACH (stated, &builder->profile->stated_totals) {
        struct function_cost *cost = cost_for(builder, stated);
        if (!cost) continue;
        cost->total[WEIGHT_WALL] = MIN(cost->total[WEIGHT_WALL] + stated->wall, builder->table->totals[WEIGHT_WALL]);
        cost->primitive_calls = MIN(cost->primitive_calls + stated->primitive_calls, cost->self[WEIGHT_CALLS]);
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct function_edge *a = left, *b = right;
    if (a->caller != b->caller) return COMPARE(a->caller, b->caller);
    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->line, b->line);
}

static void builder_deinit(struct builder *builder)
{
    stack_walk_deinit(&builder->walk);
    map_deinit(&builder->row_index);
    map_deinit(&builder->edge_index);
    free(builder->activations);
    VEC_FREE(&builder->path);
}

uint64_t function_mean_call(const struct function_cost *cost)
{
    return cost->self[WEIGHT_CALLS] ? cost->self[WEIGHT_CALL_TIME] / cost->self[WEIGHT_CALLS] : 0;
}

void function_table_init(struct function_table *table, const struct profile *profile, struct function_options options)
{
    *table = (struct function_table){.row_of_frame = alloc_zeroed(profile->frames.count, sizeof(uint32_t))};
    for (size_t frame = 0; frame < profile->frames.count; frame++) table->row_of_frame[frame] = FUNCTION_NONE;
    CLEANUP(builder_deinit) struct builder builder = {.table = table, .profile = profile, .options = options};
    builder.activations = alloc_zeroed(profile->frames.count, sizeof *builder.activations);
    stack_walk_init(&builder.walk, profile);
    VEC_EACH (entry, &profile->entries) {
        weights_add(table->totals, entry->weights);
        if (entry->stack == STACK_EMPTY) weights_add(table->frameless.self, entry->weights);
        stack_walk_add(&builder.walk, entry);
    }
    weights_add(table->frameless.total, table->frameless.self);
    table->frameless.primitive_calls = table->frameless.self[WEIGHT_CALLS];
    walk_stacks(&builder);
    take_stated_totals(&builder);
    if (table->edges.count) qsort(table->edges.items, table->edges.count, sizeof *table->edges.items, compare_edges);
}

void function_table_deinit(struct function_table *table)
{
    VEC_FREE(&table->rows);
    VEC_FREE(&table->edges);
    free(table->row_of_frame);
}

struct ranked {
    uint64_t first, second;
    const struct frame *frame;
    uint32_t row;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->first != b->first) return COMPARE(b->first, a->first);
    if (a->second != b->second) return COMPARE(b->second, a->second);
    struct identity x = identity_of(a->frame, true), y = identity_of(b->frame, true);
    if (x.name != y.name) return strcmp(x.name, y.name);
    if (x.path != y.path) return strcmp(x.path, y.path);
    return x.first_line != y.first_line ? COMPARE(x.first_line, y.first_line) : COMPARE(x.line, y.line);
}

static uint32_t *rank(const struct function_table *table, enum weight weight, bool by_total)
{
    AUTO_FREE struct ranked *ranked = alloc_zeroed(table->rows.count, sizeof *ranked);
    for (uint32_t row = 0; row < table->rows.count; row++) {
        const struct function *function = &table->rows.items[row];
        uint64_t self = function->cost.self[weight], total = function->cost.total[weight];
        ranked[row] = (struct ranked){by_total ? total : self, by_total ? self : total, function->frame, row};
    }
    qsort(ranked, table->rows.count, sizeof *ranked, compare_ranked);
    uint32_t *ranking = alloc_zeroed(table->rows.count, sizeof *ranking);
    for (size_t place = 0; place < table->rows.count; place++) ranking[place] = ranked[place].row;
    return ranking;
}

uint32_t *function_table_ranking(const struct function_table *table, enum weight weight)
{
    return rank(table, weight, false);
}

uint32_t *function_table_ranking_by_total(const struct function_table *table, enum weight weight)
{
    return rank(table, weight, true);
}
