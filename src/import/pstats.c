/*
 * What cProfile dumps: a marshalled dictionary from (file, line, name) to (primitive calls, calls, self seconds, total
 * seconds, callers). `callers` maps each caller's key to (calls, primitive calls, self seconds, total seconds). The
 * `profile` module and Tachyon give only a count there.
 */
#include <string.h>

#include "import/call_graph.h"
#include "import/marshal.h"
#include "util/alloc.h"
#include "util/macros.h"

struct reader {
    struct import *import;
    struct call_graph graph;
    struct map functions; /* by frame */
};

bool pstats_recognise(struct cursor file)
{
    /* A dictionary, whose first key is a short tuple. The top bit of a code is a flag. */
    size_t size = cursor_left(&file);
    if (size < 2 || (file.at[0] & 0x7f) != '{') return false;
    if (size == 2) return file.at[1] == '0';
    return ((file.at[1] & 0x7f) == '(' || (file.at[1] & 0x7f) == ')') && (file.at[2] == 3 || file.at[2] == 1);
}

/* Whether the value is a tuple of so many items, which it then lists. */
static bool unpack(const struct marshal_value *tuple, const struct marshal_value **items, size_t count)
{
    if (tuple->type != MARSHAL_TUPLE || tuple->count != count) return false;
    for (size_t i = 0; i < count; i++) items[i] = i ? items[i - 1]->next : tuple->first;
    return true;
}

/* A clock that steps back, or the `profile` module's calibration, can make a time negative. */
static bool take_amount(const struct marshal_value *value, double scale, uint64_t *amount)
{
    return value->type == MARSHAL_NUMBER && import_amount(MAX(value->number, 0), scale, amount);
}

static bool take_cost(const struct marshal_value *const *items, bool primitive_first, struct call_cost *cost)
{
    return take_amount(items[primitive_first], 1, &cost->calls) &&
           take_amount(items[!primitive_first], 1, &cost->primitive_calls) && take_amount(items[2], 1e9, &cost->self) &&
           take_amount(items[3], 1e9, &cost->total);
}

static bool take_function(struct reader *reader, const struct marshal_value *key, uint32_t *function)
{
    const struct marshal_value *items[3];
    uint64_t number;
    if (!unpack(key, items, 3) || items[0]->type != MARSHAL_TEXT || !take_amount(items[1], 1, &number) ||
        items[2]->type != MARSHAL_TEXT)
        return false;
    const char *file = strcmp(items[0]->text, "~") == 0 ? "" : items[0]->text; /* a built-in function */
    int32_t line = (int32_t)MIN(number, INT32_MAX);
    uint32_t frame = import_frame(reader->import, items[2]->text, file, line, line);
    if (!map_get(&reader->functions, frame)) {
        VEC_PUSH(&reader->graph.functions, (struct graph_function){.frame = frame});
        map_put(&reader->functions, frame, reader->graph.functions.count);
    }
    *function = (uint32_t)map_get(&reader->functions, frame) - 1;
    return true;
}

/* Where callers have only counts, each gets a share of the function's times by its count. */
static void share_by_counts(struct reader *reader, size_t first_call, struct call_cost cost)
{
    struct graph_call *calls = reader->graph.calls.items;
    double counted = 0;
    for (size_t i = first_call; i < reader->graph.calls.count; i++) counted += (double)calls[i].cost.calls;
    for (size_t i = first_call; counted && i < reader->graph.calls.count; i++) {
        double share = (double)calls[i].cost.calls / MAX(counted, (double)cost.calls);
        calls[i].cost.primitive_calls = (uint64_t)(share * (double)cost.primitive_calls);
        calls[i].cost.self = (uint64_t)(share * (double)cost.self);
        calls[i].cost.total = (uint64_t)(share * (double)cost.total);
    }
}

static bool read_callers(struct reader *reader, uint32_t callee, const struct marshal_value *callers)
{
    if (callers->type != MARSHAL_DICT) return false;
    size_t first_call = reader->graph.calls.count;
    bool has_times = true;
    for (const struct marshal_value *key = callers->first; key && reader->import->room; key = key->next->next) {
        const struct marshal_value *items[4];
        struct graph_call call = {.callee = callee};
        if (!key->next || !take_function(reader, key, &call.caller)) return false;
        has_times = unpack(key->next, items, 4);
        if (!(has_times ? take_cost(items, false, &call.cost) : take_amount(key->next, 1, &call.cost.calls)))
            return false;
        VEC_PUSH(&reader->graph.calls, call);
    }
    if (has_times) return true;
    share_by_counts(reader, first_call, reader->graph.functions.items[callee].cost);
    profile_add_note(&reader->import->profile,
                     "The file has no times for callers, so a function's time is shared out by their counts.");
    return true;
}

static bool read_functions(struct reader *reader, const struct marshal_value *functions)
{
    for (const struct marshal_value *key = functions->first; key && reader->import->room; key = key->next->next) {
        const struct marshal_value *items[5];
        if (unpack(key, items, 1)) { /* Tachyon's mark: what would be calls are samples */
            reader->import->profile.weights = WEIGHT_BIT(WEIGHT_WALL);
            continue;
        }
        uint32_t function;
        if (!take_function(reader, key, &function) || !unpack(key->next, items, 5) ||
            !take_cost(items, true, &reader->graph.functions.items[function].cost) ||
            !read_callers(reader, function, items[4]))
            return false;
    }
    return true;
}

bool pstats_read(struct import *import, struct cursor file, struct error *error)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct marshal_value *functions;
    enum marshal_status status = marshal_read(&file, &arena, &functions);
    if (status == MARSHAL_TOO_LARGE)
        return error_set(error, "is over the limit of %d values for cProfile's files; profile less at a time",
                         MARSHAL_MOST_VALUES);
    if (status == MARSHAL_HAS_CODE)
        return error_set(error, "holds a code object, as `python -m profile` writes; use `python -m cProfile`");
    import->profile.weights = WEIGHT_BIT(WEIGHT_WALL) | WEIGHT_BIT(WEIGHT_CALLS);
    import->profile.cost = WEIGHT_WALL;
    import->prefers_cost = true;
    struct reader reader = {.import = import};
    bool read =
        status == MARSHAL_READ && read_functions(&reader, functions) && call_graph_import(&reader.graph, import);
    call_graph_deinit(&reader.graph);
    map_deinit(&reader.functions);
    if (read && cursor_left(&file)) import_warn(import, "has more data after its end, which is left out");
    return read || error_set(error, "is a cProfile file that is damaged or cut short; copy it again, as a binary file");
}
