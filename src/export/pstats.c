/*
 * What cProfile dumps: a marshalled dictionary from (file, line, name) to (primitive calls, calls, self seconds, total
 * seconds, callers). `callers` maps each caller's key to (calls, primitive calls, self seconds, total seconds).
 */
#include <string.h>

#include "export/formats.h"
#include "util/alloc.h"
#include "util/bytes.h"

/* The codes of marshal's version 2, which every Python since 2.5 reads. */
enum {
    MARSHAL_DICT = '{',
    MARSHAL_DICT_END = '0',
    MARSHAL_TUPLE = '(',
    MARSHAL_TEXT = 'u',
    MARSHAL_INT = 'i',
    MARSHAL_LONG = 'l',
    MARSHAL_DOUBLE = 'g',
    LONG_DIGIT_BITS = 15,
};

struct writer {
    const struct profile *profile;
    enum weight weight;
    struct function_table functions;
    byte_buffer bytes;
};

static void put_code(byte_buffer *bytes, uint8_t code)
{
    VEC_PUSH(bytes, code);
}

static void put_word(byte_buffer *bytes, uint8_t code, uint32_t word)
{
    put_code(bytes, code);
    bytes_put_u32(bytes, word);
}

static void put_text(byte_buffer *bytes, const char *text)
{
    put_word(bytes, MARSHAL_TEXT, (uint32_t)strlen(text));
    bytes_put(bytes, text, strlen(text));
}

static void put_count(byte_buffer *bytes, uint64_t count)
{
    uint32_t digits = count ? (uint32_t)(63 - __builtin_clzll(count)) / LONG_DIGIT_BITS + 1 : 0;
    put_word(bytes, MARSHAL_LONG, digits);
    for (; count; count >>= LONG_DIGIT_BITS) bytes_put(bytes, (uint8_t[]){count & 0xff, count >> 8 & 0x7f}, 2);
}

static void put_weight(struct writer *writer, const uint64_t *weights)
{
    double value = (double)weights[writer->weight] / (weight_unit(writer->weight) == UNIT_NANOSECONDS ? 1e9 : 1);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_word(&writer->bytes, MARSHAL_DOUBLE, (uint32_t)bits);
    bytes_put_u32(&writer->bytes, (uint32_t)(bits >> 32));
}

/* `~` is the file of cProfile's built-in functions. */
static void put_key(byte_buffer *bytes, const struct frame *frame)
{
    const char *path = place_of(frame, (struct label_style){0}).path;
    put_word(bytes, MARSHAL_TUPLE, 3);
    put_text(bytes, *path ? path : "~");
    put_word(bytes, MARSHAL_INT, (uint32_t)frame->first_line);
    put_text(bytes, frame->name);
}

/* For a function, this leaves the tuple's last item, its callers, still to be written. */
static void put_cost(struct writer *writer, const struct function_cost *cost, bool of_edge)
{
    uint64_t calls = export_calls(writer->profile, cost);
    uint64_t primitive = profile_has(writer->profile, WEIGHT_CALLS) ? cost->primitive_calls : calls;
    put_word(&writer->bytes, MARSHAL_TUPLE, of_edge ? 4 : 5);
    put_count(&writer->bytes, of_edge ? calls : primitive);
    put_count(&writer->bytes, of_edge ? primitive : calls);
    put_weight(writer, cost->self);
    put_weight(writer, cost->total);
}

static void open_function(struct writer *writer, const struct frame *frame, const struct function_cost *cost)
{
    put_key(&writer->bytes, frame);
    put_cost(writer, cost, false);
    put_code(&writer->bytes, MARSHAL_DICT);
}

static int compare_callees(const void *left, const void *right)
{
    const struct function_edge *a = left, *b = right;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->caller, b->caller);
}

/* Every function has an edge into it, if only from FUNCTION_NONE. */
static void put_functions(struct writer *writer)
{
    struct function_table *table = &writer->functions;
    if (!table->edges.count) return;
    qsort(table->edges.items, table->edges.count, sizeof *table->edges.items, compare_callees);
    VEC_EACH (edge, &table->edges) {
        const struct function *callee = &table->rows.items[edge->callee];
        if (edge == table->edges.items || edge[-1].callee != edge->callee)
            open_function(writer, callee->frame, &callee->cost);
        if (edge->caller != FUNCTION_NONE) {
            put_key(&writer->bytes, table->rows.items[edge->caller].frame);
            put_cost(writer, &edge->cost, true);
        }
        if (edge == &VEC_LAST(&table->edges) || edge[1].callee != edge->callee)
            put_code(&writer->bytes, MARSHAL_DICT_END);
    }
}

void pstats_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    struct writer writer = {.profile = profile, .weight = export_cost(profile, options)};
    function_table_init(&writer.functions, profile, (struct function_options){.edges = EDGES_BY_FUNCTION});
    put_code(&writer.bytes, MARSHAL_DICT);
    put_functions(&writer);
    /* pstats refuses an empty dictionary. */
    if (writer.functions.frameless.self[writer.weight] || !writer.functions.rows.count) {
        open_function(&writer, &(struct frame){EXPORT_NO_FRAMES, .file = "", .library = ""},
                      &writer.functions.frameless);
        put_code(&writer.bytes, MARSHAL_DICT_END);
    }
    put_code(&writer.bytes, MARSHAL_DICT_END);
    fwrite(writer.bytes.items, 1, writer.bytes.count, out);
    VEC_FREE(&writer.bytes);
    function_table_deinit(&writer.functions);
}
