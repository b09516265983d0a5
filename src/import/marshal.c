#include "import/marshal.h"

#include <math.h>
#include <string.h>

enum {
    FLAG_REFERENCED = 0x80, /* on a code: a later `r` may name this value */
    LONG_DIGIT_BITS = 15,
    MOST_LONG_DIGITS = 8,
    MOST_DEPTH = 8,
};

/* A container that still lacks items. */
struct open_container {
    struct marshal_value *value, *last;
    uint32_t size; /* of a tuple */
};

struct parser {
    struct cursor *bytes;
    struct arena *arena;
    VEC(const struct marshal_value *) referenced, interned;
    struct open_container open[MOST_DEPTH];
    size_t depth;
    bool has_code;
};

static uint8_t take_byte(struct cursor *bytes)
{
    struct cursor byte = cursor_take(bytes, 1);
    return byte.failed ? 0 : *byte.at;
}

static uint64_t take_u64(struct cursor *bytes)
{
    uint64_t low = cursor_u32(bytes);
    return low | (uint64_t)cursor_u32(bytes) << 32;
}

static double take_long(struct cursor *bytes)
{
    int64_t size = (int32_t)cursor_u32(bytes);
    double number = 0;
    if (llabs(size) > MOST_LONG_DIGITS) cursor_fail(bytes);
    for (int digit = 0; digit < llabs(size) && !bytes->failed; digit++) {
        unsigned low = take_byte(bytes);
        number += ldexp(low | (unsigned)take_byte(bytes) << 8, digit * LONG_DIGIT_BITS);
    }
    return size < 0 ? -number : number;
}

static struct marshal_value number_of(double number)
{
    return (struct marshal_value){.type = MARSHAL_NUMBER, .number = number};
}

static struct marshal_value take_double(struct cursor *bytes)
{
    uint64_t bits = take_u64(bytes);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number_of(number);
}

static struct marshal_value take_text(struct parser *parser, uint32_t size)
{
    struct cursor text = cursor_take(parser->bytes, size);
    return (struct marshal_value){.type = MARSHAL_TEXT, .text = arena_copy(parser->arena, text.at, cursor_left(&text))};
}

static struct marshal_value take_earlier(struct cursor *bytes, const struct marshal_value *const *values, size_t count)
{
    uint32_t index = cursor_u32(bytes);
    if (index < count) return *values[index];
    cursor_fail(bytes);
    return (struct marshal_value){0};
}

static struct marshal_value take_scalar(struct parser *parser, uint8_t code)
{
    struct cursor *bytes = parser->bytes;
    switch (code) {
    case 'i': return number_of((int32_t)cursor_u32(bytes));
    case 'I': return number_of((double)(int64_t)take_u64(bytes));
    case 'l': return number_of(take_long(bytes));
    case 'g': return take_double(bytes);
    case 'z':
    case 'Z': return take_text(parser, take_byte(bytes));
    case 'a':
    case 'A':
    case 's':
    case 't':
    case 'u': return take_text(parser, cursor_u32(bytes));
    case 'r': return take_earlier(bytes, parser->referenced.items, parser->referenced.count);
    case 'R': return take_earlier(bytes, parser->interned.items, parser->interned.count); /* Python 2's */
    default:
        parser->has_code = code == 'c';
        if (code != 'N' && code != 'T' && code != 'F') cursor_fail(bytes);
        return (struct marshal_value){0};
    }
}

static void add_item(struct open_container *container, struct marshal_value *item)
{
    *(container->last ? &container->last->next : &container->value->first) = item;
    container->last = item;
    container->value->count++;
}

static struct marshal_value *take_value(struct parser *parser, uint8_t flagged_code)
{
    uint8_t code = flagged_code & ~FLAG_REFERENCED;
    bool is_container = code == '{' || code == '(' || code == ')';
    struct marshal_value *value = arena_alloc(parser->arena, sizeof *value);
    if (!is_container) *value = take_scalar(parser, code);
    value->next = NULL;
    if (flagged_code & FLAG_REFERENCED) VEC_PUSH(&parser->referenced, value);
    if (code == 't') VEC_PUSH(&parser->interned, value);
    if (parser->depth) add_item(&parser->open[parser->depth - 1], value);
    if (!is_container) return value;

    value->type = code == '{' ? MARSHAL_DICT : MARSHAL_TUPLE;
    uint32_t size = code == '(' ? cursor_u32(parser->bytes) : code == ')' ? take_byte(parser->bytes) : 0;
    if (parser->depth < MOST_DEPTH)
        parser->open[parser->depth++] = (struct open_container){value, NULL, size};
    else
        cursor_fail(parser->bytes);
    return value;
}

static void close_full_tuples(struct parser *parser)
{
    for (; parser->depth; parser->depth--) {
        const struct open_container *top = &parser->open[parser->depth - 1];
        if (top->value->type != MARSHAL_TUPLE || top->value->count < top->size) return;
    }
}

enum marshal_status marshal_read(struct cursor *bytes, struct arena *arena, const struct marshal_value **value)
{
    struct parser parser = {.bytes = bytes, .arena = arena};
    *value = take_value(&parser, take_byte(bytes));
    close_full_tuples(&parser);
    for (size_t values = 1; parser.depth && !bytes->failed && values < MARSHAL_MOST_VALUES; values++) {
        uint8_t code = take_byte(bytes);
        const struct marshal_value *top = parser.open[parser.depth - 1].value;
        if (code == '0' && top->type == MARSHAL_DICT && top->count % 2 == 0)
            parser.depth--;
        else
            take_value(&parser, code);
        close_full_tuples(&parser);
    }
    VEC_FREE(&parser.referenced);
    VEC_FREE(&parser.interned);
    if (parser.has_code) return MARSHAL_HAS_CODE;
    return bytes->failed ? MARSHAL_DAMAGED : parser.depth ? MARSHAL_TOO_LARGE : MARSHAL_READ;
}
