#include "cpython/awaits.h"

#include "cpython/frames.h"
#include "util/alloc.h"

enum {
    CODE_UNIT = 2,
    MOST_LINKS = 4096,
    RESUME_AFTER_DELEGATION = 2
};

/* These three share one struct. */
static bool is_generator(struct object_reader reader, uint64_t object)
{
    return object_type_is(reader, object, "coroutine") || object_type_is(reader, object, "generator") ||
           object_type_is(reader, object, "async_generator");
}

/* Each of these only delegates to the object in its first field. */
static bool is_wrapper(struct object_reader reader, uint64_t object)
{
    return object_type_is(reader, object, "async_generator_asend") ||
           object_type_is(reader, object, "async_generator_athrow") ||
           object_type_is(reader, object, "coroutine_wrapper") || object_type_is(reader, object, "anext_awaitable");
}

/* The generator behind an awaitable, or 0. */
static uint64_t unwrap(struct object_reader reader, uint64_t object)
{
    enum {
        MOST_WRAPPERS = 4
    };
    for (int i = 0; object && i < MOST_WRAPPERS; i++) {
        if (is_generator(reader, object)) return object;
        object = is_wrapper(reader, object) ? object_body(reader, object) : 0;
    }
    return 0;
}

/* The generator's frame, or 0. Compilers such as Cython give their own types the same names, so check the frame. */
static uint64_t frame_of(struct object_reader reader, uint64_t generator)
{
    const struct layout *layout = reader.layout;
    uint64_t frame = generator + (uint64_t)layout->generator_frame;
    if (!layout->frame_owner) frame = memory_word(reader.memory, frame, 0);
    bool genuine = layout->frame_owner
                       ? MEMORY_FIELD(uint8_t, reader.memory, frame, layout->frame_owner) == OWNER_GENERATOR
                       : object_type_is(reader, frame, "frame");
    return genuine ? frame : 0;
}

static int32_t state_of(struct object_reader reader, uint64_t generator, uint64_t frame)
{
    const struct layout *layout = reader.layout;
    return layout->frame_state ? MEMORY_FIELD(int8_t, reader.memory, frame, layout->frame_state)
                               : MEMORY_FIELD(int8_t, reader.memory, generator, layout->generator_state);
}

/* At a plain yield, the top of the stack may well be a generator too: one that a loop iterates over. */
static bool is_awaiting(struct object_reader reader, uint64_t frame, int32_t state, const struct snapshot_entry *entry)
{
    const struct layout *layout = reader.layout;
    if (layout->await_style == AWAIT_BY_STATE) return state > layout->state_yielded;
    if (layout->await_style == AWAIT_BY_RESUME) {
        uint64_t next = memory_word(reader.memory, frame, layout->frame_instruction) + CODE_UNIT;
        return MEMORY_FIELD(uint8_t, reader.memory, next, 1) & RESUME_AFTER_DELEGATION;
    }
    uint64_t bytecode =
        memory_word(reader.memory, entry->value, layout->code_instructions) + (uint64_t)layout->bytes_data;
    int64_t offset = (int64_t)entry->instruction * (layout->line_format == LINES_RANGES ? CODE_UNIT : 1);
    return MEMORY_FIELD(uint8_t, reader.memory, bytecode, offset + CODE_UNIT) == layout->await_opcode;
}

static uint64_t stack_top(struct object_reader reader, uint64_t frame)
{
    const struct layout *layout = reader.layout;
    if (layout->frame_stack_top) return memory_word(reader.memory, frame, layout->frame_stack_top);
    uint64_t base = layout->frame_stack_base ? memory_word(reader.memory, frame, layout->frame_stack_base)
                                             : frame + (uint64_t)layout->frame_locals;
    return base + (uint64_t)MEMORY_FIELD(uint32_t, reader.memory, frame, layout->frame_stack_depth) * POINTER_SIZE;
}

static bool has_started(const struct layout *layout, int32_t state, const struct snapshot_entry *entry)
{
    return state >= layout->state_yielded && entry->instruction >= 0;
}

/* Appends the generator's frame if it is suspended, and replaces it with the one that it awaits, or 0. */
static enum await_outcome follow(struct object_reader reader, uint64_t *generator, struct python_stack *chain)
{
    const struct layout *layout = reader.layout;
    uint64_t object = EXCHANGE(*generator, 0), frame = frame_of(reader, object);
    int32_t state = state_of(reader, object, frame);
    bool has_ended = frame ? state > layout->state_running
                           : !layout->frame_owner && !memory_word(reader.memory, object, layout->generator_frame);
    if (has_ended && chain->entries.count) return AWAITS_TORN; /* its caller has moved on since it was read */
    if (!frame || state < layout->state_created || state > layout->state_running) return AWAITS_NOTHING;
    if (state == layout->state_running) return AWAITS_RUNNING;

    struct snapshot_entry entry;
    if (frame_read(layout, reader.memory, frame, &entry) != WALK_ENTRY || !object_type_is(reader, entry.value, "code"))
        return AWAITS_NOTHING;
    VEC_PUSH(&chain->entries, entry);
    VEC_PUSH(&chain->addresses, frame);
    /* An awaited generator must have started, and a coroutine that has started can be suspended only in an await. */
    if (!has_started(layout, state, &entry)) return chain->entries.count == 1 ? AWAITS_SUSPENDED : AWAITS_TORN;
    if (!is_awaiting(reader, frame, state, &entry))
        return object_type_is(reader, object, "coroutine") ? AWAITS_TORN : AWAITS_SUSPENDED;

    uint64_t awaited =
        memory_word(reader.memory, stack_top(reader, frame), -(int64_t)layout->await_slot * POINTER_SIZE) &
        ~(uint64_t)OBJECT_TAG_BITS;
    *generator = unwrap(reader, awaited);
    if (*generator) return AWAITS_SUSPENDED;
    /* To resume a frame, CPython pushes the value that is sent, and only then marks it running. A task sends None. */
    bool resuming = object_type_is(reader, awaited, "NoneType");
    return resuming || !memory_word(reader.memory, awaited, layout->object_type) ? AWAITS_TORN : AWAITS_SUSPENDED;
}

static void reverse(struct python_stack *chain)
{
    for (size_t low = 0, high = chain->entries.count; low + 1 < high; low++) {
        high--;
        chain->entries.items[low] = EXCHANGE(chain->entries.items[high], chain->entries.items[low]);
        chain->addresses.items[low] = EXCHANGE(chain->addresses.items[high], chain->addresses.items[low]);
    }
}

enum await_outcome awaits_read(struct object_reader reader, uint64_t coroutine, struct python_stack *chain)
{
    python_stack_clear(chain);
    uint64_t generator = unwrap(reader, coroutine);
    enum await_outcome outcome = generator ? follow(reader, &generator, chain) : AWAITS_NOTHING;
    while (generator && chain->entries.count < MOST_LINKS) {
        enum await_outcome inner = follow(reader, &generator, chain);
        if (inner == AWAITS_RUNNING || inner == AWAITS_TORN) outcome = AWAITS_TORN;
        if (inner == AWAITS_NOTHING) chain->flags |= SNAPSHOT_FRAMES_BROKEN;
    }
    if (generator) chain->flags |= SNAPSHOT_FRAMES_CUT;
    reverse(chain);
    return outcome;
}
