#include "cpython/locals.h"

#include <inttypes.h>

#include "cpython/secrets.h"
#include "cpython/sequence.h"
#include "util/alloc.h"

enum {
    MOST_VARIABLES = 4096,
    CODE_HAS_VARARGS = 4,
    CODE_HAS_VARKEYWORDS = 8,
    KIND_CELL = 0x40,
    KIND_FREE = 0x80
};

/* One slot of a frame. */
struct variable {
    uint64_t name, value;
    bool in_cell;
};

typedef VEC(struct variable) variable_list;

/* Each name in the code's tuple at `field` stands for the frame's next slot. */
static void append_variables(struct object_reader reader, uint64_t frame, uint64_t code, int32_t field, bool in_cell,
                             variable_list *variables)
{
    uint64_t tuple = memory_word(reader.memory, code, field), slots = frame + (uint64_t)reader.layout->frame_locals;
    if (!object_has_flag(reader, tuple, TYPE_IS_TUPLE)) return;
    struct sequence names = sequence_of_tuple(reader, tuple);
    for (uint64_t name; variables->count < MOST_VARIABLES && sequence_next(&names, &name);) {
        uint64_t value = memory_word(reader.memory, slots + variables->count * sizeof value, 0);
        VEC_PUSH(variables, (struct variable){name, value, in_cell});
    }
}

static void mark_cells(struct object_reader reader, uint64_t code, variable_list *variables)
{
    byte_buffer kinds = {0};
    object_append_bytes(reader, memory_word(reader.memory, code, reader.layout->code_local_kinds), variables->count,
                        &kinds);
    for (size_t i = 0; i < variables->count && i < kinds.count; i++)
        variables->items[i].in_cell = kinds.items[i] & (KIND_CELL | KIND_FREE);
    VEC_FREE(&kinds);
}

/* An argument that a closure uses has two slots, and lives in the later. Names are interned. */
static void move_cells_to_arguments(variable_list *variables)
{
    VEC_EACH (cell, variables) {
        for (struct variable *argument = variables->items; cell->in_cell && !argument->in_cell; argument++) {
            if (argument->name != cell->name) continue;
            argument->value = EXCHANGE(cell->value, 0);
            break;
        }
    }
}

static void list_variables(struct object_reader reader, uint64_t frame, uint64_t code, variable_list *variables)
{
    const struct layout *layout = reader.layout;
    append_variables(reader, frame, code, layout->code_local_names, false, variables);
    if (layout->code_local_kinds) {
        mark_cells(reader, code, variables);
    } else {
        append_variables(reader, frame, code, layout->code_cell_names, true, variables);
        append_variables(reader, frame, code, layout->code_free_names, true, variables);
    }
    VEC_EACH (variable, variables) {
        if ((variable->value & OBJECT_TAG_BITS) == OBJECT_TAG_BITS) continue;
        variable->value &= ~(uint64_t)OBJECT_TAG_BITS;
        /* In a frame that is only starting, the cell has not been made yet. */
        if (variable->in_cell && object_type_is(reader, variable->value, "cell"))
            variable->value = object_body(reader, variable->value);
    }
    if (!layout->code_local_kinds) move_cells_to_arguments(variables);
}

static int64_t count_arguments(struct object_reader reader, uint64_t code)
{
    const struct layout *layout = reader.layout;
    int32_t flags = MEMORY_FIELD(int32_t, reader.memory, code, layout->code_flags);
    int64_t count = MEMORY_FIELD(int32_t, reader.memory, code, layout->code_argument_count);
    if (layout->code_keyword_count) count += MEMORY_FIELD(int32_t, reader.memory, code, layout->code_keyword_count);
    return count + !!(flags & CODE_HAS_VARARGS) + !!(flags & CODE_HAS_VARKEYWORDS);
}

static char *read_name(struct object_reader reader, uint64_t string)
{
    byte_buffer name = {0};
    if (!object_append_name(reader, string, OBJECT_LONGEST_NAME, &name)) VEC_PUSH(&name, '?');
    VEC_PUSH(&name, '\0');
    return (char *)name.items;
}

static char *describe(struct object_reader reader, const struct variable *variable, struct repr_style style)
{
    if (!(variable->value & OBJECT_TAG_BITS)) return repr_of(reader, variable->name, variable->value, style);
    return repr_masks(reader, variable->name, style) ? alloc_string(SECRET_MASK)
                                                     : alloc_printf("%" PRId64, (int64_t)variable->value >> 2);
}

void locals_read(struct object_reader reader, uint64_t frame, struct repr_style style, local_list *locals)
{
    uint64_t code = memory_word(reader.memory, frame, reader.layout->frame_code) & ~(uint64_t)OBJECT_TAG_BITS;
    if (!object_type_is(reader, code, "code")) return;
    variable_list variables = {0};
    list_variables(reader, frame, code, &variables);
    int64_t arguments = count_arguments(reader, code);
    VEC_EACH (variable, &variables) {
        if (!variable->value) continue;
        bool is_number = variable->value & OBJECT_TAG_BITS;
        VEC_PUSH(locals, (struct local){
                             .name = read_name(reader, variable->name),
                             .repr = describe(reader, variable, style),
                             .address = is_number ? 0 : variable->value,
                             .is_argument = variable - variables.items < arguments,
                         });
    }
    VEC_FREE(&variables);
}

void locals_free(local_list *locals)
{
    VEC_EACH (local, locals) {
        free(local->name);
        free(local->repr);
    }
    VEC_FREE(locals);
}
