#include "cpython/repr.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cpython/dict.h"
#include "cpython/secrets.h"
#include "cpython/sequence.h"
#include "util/alloc.h"

#define ELLIPSIS "..."

enum {
    MOST_DEPTH = 32,
    LONGEST_TYPE_NAME = 128,
    LONGEST_NUMBER = 32,
    LONGEST_PASSWORD = 2048,
};

/* Every value takes at least one character, so the budget bounds the work too. */
struct repr {
    struct object_reader reader;
    byte_buffer text;
    struct repr_style style;
    size_t characters;
    size_t cut;                /* in bytes: what stays if there has to be an ellipsis */
    uint64_t open[MOST_DEPTH]; /* the containers around this value */
    size_t depth;
};

enum scalar_kind {
    SCALAR_BOOL,
    SCALAR_SIGNED,
    SCALAR_UNSIGNED,
    SCALAR_REAL
};

/* Types whose value directly follows the header. `int` is Python 2's. */
static const struct scalar {
    const char *type;
    enum scalar_kind kind;
    size_t size;
} scalars[] = {
    {"float", SCALAR_REAL, 8},
    {"int", SCALAR_SIGNED, 8},
    {"numpy.bool", SCALAR_BOOL, 1},
    {"numpy.bool_", SCALAR_BOOL, 1},
    {"numpy.int8", SCALAR_SIGNED, 1},
    {"numpy.uint8", SCALAR_UNSIGNED, 1},
    {"numpy.int16", SCALAR_SIGNED, 2},
    {"numpy.uint16", SCALAR_UNSIGNED, 2},
    {"numpy.int32", SCALAR_SIGNED, 4},
    {"numpy.uint32", SCALAR_UNSIGNED, 4},
    {"numpy.int64", SCALAR_SIGNED, 8},
    {"numpy.uint64", SCALAR_UNSIGNED, 8},
    {"numpy.longlong", SCALAR_SIGNED, 8},
    {"numpy.ulonglong", SCALAR_UNSIGNED, 8},
    {"numpy.float32", SCALAR_REAL, 4},
    {"numpy.float64", SCALAR_REAL, 8},
};

static void put_value(struct repr *repr, uint64_t object);

static bool is_full(const struct repr *repr)
{
    return repr->characters > repr->style.budget;
}

static void put(struct repr *repr, const char *text)
{
    for (; *text && !is_full(repr); text++) {
        bool starts_character = ((uint8_t)*text & 0xc0) != 0x80;
        if (starts_character && repr->characters++ + strlen(ELLIPSIS) <= repr->style.budget)
            repr->cut = repr->text.count;
        VEC_PUSH(&repr->text, (uint8_t)*text);
    }
}

static void put_escaped(struct repr *repr, uint8_t byte, bool ascii_only)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *found = byte ? strchr(special, byte) : NULL;
    char text[sizeof "\\xff"] = {(char)byte};
    if (found)
        snprintf(text, sizeof text, "\\%c", letters[found - special]);
    else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && ascii_only))
        snprintf(text, sizeof text, "\\x%02x", byte);
    put(repr, text);
}

static void put_content(struct repr *repr, const byte_buffer *content, bool ascii_only)
{
    for (size_t at = 0; at < content->count && !is_full(repr);) {
        const uint8_t *rest = content->items + at;
        size_t start, end, size = content->count - at;
        if (repr->style.shows_secrets || !secrets_find_url_password((const char *)rest, size, &start, &end))
            start = end = size;
        for (size_t i = 0; i < start && !is_full(repr); i++) put_escaped(repr, rest[i], ascii_only);
        if (start < end) put(repr, SECRET_MASK);
        at += end;
    }
}

static bool put_string(struct repr *repr, uint64_t object)
{
    /* Read past the budget, since a URL's password is recognised only by the @ after it. */
    size_t limit = repr->style.budget + LONGEST_PASSWORD;
    byte_buffer content = {0};
    bool is_text = object_append_name(repr->reader, object, limit, &content);
    if (!is_text && !object_append_bytes(repr->reader, object, limit, &content)) {
        VEC_FREE(&content);
        return false;
    }
    put(repr, is_text ? "\"" : "b\"");
    put_content(repr, &content, object_has_flag(repr->reader, object, TYPE_IS_BYTES));
    put(repr, "\"");
    VEC_FREE(&content);
    return true;
}

/* Divides by ten, and returns the remainder. */
static unsigned take_last_decimal(struct integer *integer)
{
    uint64_t rest = 0;
    for (size_t i = integer->count; i--;) {
        rest = (rest << INTEGER_DIGIT_BITS) + integer->digits[i];
        integer->digits[i] = (uint32_t)(rest / 10);
        rest %= 10;
    }
    while (integer->count && !integer->digits[integer->count - 1]) integer->count--;
    return (unsigned)rest;
}

static bool put_integer(struct repr *repr, uint64_t object)
{
    struct integer integer;
    if (!object_read_integer(repr->reader, object, &integer)) return false;
    if (integer.count > INTEGER_MOST_DIGITS) {
        put(repr, integer.negative ? "-bigint" : "+bigint");
        return true;
    }
    char text[10 * INTEGER_MOST_DIGITS] = "", *start = text + sizeof text - 1;
    do *--start = (char)('0' + take_last_decimal(&integer));
    while (integer.count);
    if (integer.negative) put(repr, "-");
    put(repr, start);
    return true;
}

/* Uses the fewest digits that parse back to the same number. */
static void put_real(struct repr *repr, double value, bool single)
{
    char text[LONGEST_NUMBER] = "nan";
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG && !isnan(value); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((single ? (double)strtof(text, NULL) : strtod(text, NULL)) == value) break;
    }
    put(repr, text);
    if (!strpbrk(text, ".en")) put(repr, ".0");
}

static void put_scalar(struct repr *repr, uint64_t object, const struct scalar *scalar)
{
    union {
        uint64_t bits;
        double real;
        float single;
    } value = {0}; /* little-endian */
    char text[LONGEST_NUMBER];
    uint64_t address = object + (uint64_t)repr->reader.layout->object_body;
    if (!memory_read(repr->reader.memory, address, &value, scalar->size)) {
        put(repr, "?");
    } else if (scalar->kind == SCALAR_BOOL) {
        put(repr, value.bits ? "True" : "False");
    } else if (scalar->kind == SCALAR_REAL) {
        bool single = scalar->size == sizeof(float);
        put_real(repr, single ? (double)value.single : value.real, single);
    } else {
        uint64_t sign = scalar->kind == SCALAR_SIGNED ? value.bits & UINT64_C(1) << (8 * scalar->size - 1) : 0;
        snprintf(text, sizeof text, "%s%" PRIu64, sign ? "-" : "", sign ? 2 * sign - value.bits : value.bits);
        put(repr, text);
    }
}

/* Returns false, having put an ellipsis for the members, if the container is inside itself or too deep. */
static bool enter(struct repr *repr, uint64_t container)
{
    bool refused = repr->depth == MOST_DEPTH;
    for (size_t i = 0; i < repr->depth; i++) refused |= repr->open[i] == container;
    if (refused)
        put(repr, ELLIPSIS);
    else
        repr->open[repr->depth++] = container;
    return !refused;
}

bool repr_masks(struct object_reader reader, uint64_t name, struct repr_style style)
{
    if (style.shows_secrets || !name) return false;
    byte_buffer text = {0};
    bool is_secret = (object_append_name(reader, name, OBJECT_LONGEST_NAME, &text) ||
                      object_append_bytes(reader, name, OBJECT_LONGEST_NAME, &text)) &&
                     secrets_name_is_secret((const char *)text.items, text.count);
    VEC_FREE(&text);
    return is_secret;
}

// NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it
/* None and booleans are never masked: that a secret is missing reveals nothing, and often explains a bug. */
static void put_named(struct repr *repr, uint64_t name, uint64_t object)
{
    if (repr_masks(repr->reader, name, repr->style) && !object_type_is(repr->reader, object, "NoneType") &&
        !object_type_is(repr->reader, object, "bool"))
        put(repr, SECRET_MASK);
    else
        put_value(repr, object);
}

static void put_members(struct repr *repr, uint64_t object, struct sequence members, const char *open,
                        const char *close)
{
    put(repr, open);
    if (enter(repr, object)) {
        /* Headers and the items of a dict come as pairs of a name and a value. */
        bool is_pair = members.count == 2 && object_has_flag(repr->reader, object, TYPE_IS_TUPLE);
        uint64_t member, name = 0;
        for (const char *comma = ""; !is_full(repr) && sequence_next(&members, &member); comma = ", ") {
            put(repr, comma);
            put_named(repr, name, member);
            if (is_pair) name = member;
        }
        if (!is_full(repr) && members.index < members.count) put(repr, ELLIPSIS);
        repr->depth--;
    }
    put(repr, close);
}

static void put_dict(struct repr *repr, uint64_t object)
{
    put(repr, "{");
    if (enter(repr, object)) {
        struct dict_iterator items = dict_iterate(repr->reader, object);
        struct dict_item item;
        for (const char *comma = ""; !is_full(repr) && dict_next(&items, &item); comma = ", ") {
            put(repr, comma);
            put_value(repr, item.key);
            put(repr, ": ");
            put_named(repr, item.key, item.value);
        }
        if (!is_full(repr) && items.index < items.count) put(repr, ELLIPSIS);
        repr->depth--;
    }
    put(repr, "}");
}

static void put_set(struct repr *repr, uint64_t object, bool frozen)
{
    struct sequence members = sequence_of_set(repr->reader, object), probe = members;
    uint64_t first;
    if (!sequence_next(&probe, &first) && probe.index == probe.count)
        put(repr, frozen ? "frozenset()" : "set()");
    else
        put_members(repr, object, members, frozen ? "frozenset({" : "{", frozen ? "})" : "}");
}

/* Dicts, lists and tuples, and their subclasses. */
static bool put_container(struct repr *repr, uint64_t object)
{
    if (object_has_flag(repr->reader, object, TYPE_IS_DICT)) {
        put_dict(repr, object);
    } else if (object_has_flag(repr->reader, object, TYPE_IS_LIST)) {
        put_members(repr, object, sequence_of_list(repr->reader, object), "[", "]");
    } else if (object_has_flag(repr->reader, object, TYPE_IS_TUPLE)) {
        struct sequence members = sequence_of_tuple(repr->reader, object);
        put_members(repr, object, members, "(", members.count == 1 ? ",)" : ")");
    } else {
        return false;
    }
    return true;
}

/* A class can take any name, so only that of a static type says what an object is. */
static bool put_by_name(struct repr *repr, uint64_t object, const char *type)
{
    if (object_has_flag(repr->reader, object, TYPE_IS_HEAP)) return false;
    for (const struct scalar *scalar = scalars; scalar < scalars + ARRAY_LENGTH(scalars); scalar++) {
        if (strcmp(type, scalar->type) != 0) continue;
        put_scalar(repr, object, scalar);
        return true;
    }
    if (strcmp(type, "NoneType") == 0)
        put(repr, "None");
    else if (strcmp(type, "set") == 0 || strcmp(type, "frozenset") == 0)
        put_set(repr, object, *type == 'f');
    else
        return false;
    return true;
}

/* A byte at a time, since the name may end just before memory that is not mapped. */
static bool read_type_name(struct object_reader reader, uint64_t object, char name[LONGEST_TYPE_NAME])
{
    uint64_t type = memory_word(reader.memory, object, reader.layout->object_type);
    uint64_t address = memory_word(reader.memory, type, reader.layout->type_name);
    size_t length = 0;
    while (length < LONGEST_TYPE_NAME - 1 && (name[length] = MEMORY_FIELD(char, reader.memory, address, length)))
        length++;
    name[length] = '\0';
    return length > 0;
}

static void put_value(struct repr *repr, uint64_t object)
{
    char type[LONGEST_TYPE_NAME];
    if (!read_type_name(repr->reader, object, type)) {
        put(repr, "?");
    } else if (strcmp(type, "bool") == 0 && !object_has_flag(repr->reader, object, TYPE_IS_HEAP)) {
        bool is_long = object_has_flag(repr->reader, object, TYPE_IS_LONG);
        put(repr, (is_long ? object_unsigned : object_body)(repr->reader, object) ? "True" : "False");
    } else if (!put_integer(repr, object) && !put_string(repr, object) && !put_container(repr, object) &&
               !put_by_name(repr, object, type)) {
        AUTO_FREE char *text = alloc_printf("<%s at 0x%" PRIx64 ">", type, object);
        put(repr, text);
    }
}
// NOLINTEND(misc-no-recursion)

char *repr_of(struct object_reader reader, uint64_t name, uint64_t object, struct repr_style style)
{
    struct repr repr = {.reader = reader, .style = style};
    put_named(&repr, name, object);
    AUTO_FREE uint8_t *text = repr.text.items;
    return alloc_printf("%.*s%s", (int)(is_full(&repr) ? repr.cut : repr.text.count), (const char *)text,
                        is_full(&repr) ? ELLIPSIS : "");
}
