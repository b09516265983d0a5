#include "cpython/frames.h"

enum {
    LOG2_CODE_UNIT = 1,
    /* Where frames start in a chunk of the data stack. A thread's first chunk leaves one slot empty. */
    LATER_CHUNK_START = 3 * sizeof(uint64_t),
    FIRST_CHUNK_START = 4 * sizeof(uint64_t)
};

static bool enter_cframe(struct frame_walk *walk, const struct layout *layout, struct memory *memory, uint64_t cframe)
{
    walk->cframe = cframe;
    if (cframe == walk->root_cframe || layout->eval_style != EVAL_CFRAME_SERIES) return cframe != 0;
    uint64_t older = memory_word(memory, cframe, layout->cframe_previous);
    return older && memory_read(memory, older + (uint64_t)layout->cframe_frame, &walk->series_end, sizeof(uint64_t));
}

bool frame_walk_begin(struct frame_walk *walk, const struct layout *layout, struct memory *memory, uint64_t tstate)
{
    *walk = (struct frame_walk){0};
    walk->in_executor = layout->tstate_executor && memory_word(memory, tstate, layout->tstate_executor);
    if (layout->tstate_cframe) {
        walk->root_cframe = tstate + (uint64_t)layout->tstate_root_cframe;
        if (!enter_cframe(walk, layout, memory, memory_word(memory, tstate, layout->tstate_cframe))) return false;
    }
    if (layout->eval_style != EVAL_CFRAME_SERIES)
        return memory_read(memory, tstate + (uint64_t)layout->tstate_frame, &walk->frame, sizeof walk->frame);

    walk->chunk = memory_word(memory, tstate, layout->tstate_datastack_chunk);
    /* A cframe is published before it is filled in, and then names whatever frame last ran at this depth. */
    walk->frame = memory_word(memory, walk->cframe, layout->cframe_frame);
    return walk->frame < memory_word(memory, tstate, layout->tstate_datastack_top) ||
           walk->frame >= memory_word(memory, tstate, layout->tstate_datastack_limit);
}

static enum walk_step leave_cframe(struct frame_walk *walk, const struct layout *layout, struct memory *memory,
                                   struct snapshot_entry *entry)
{
    *entry = (struct snapshot_entry){.value = walk->cframe, .kind = ENTRY_MARKER};
    uint64_t older = memory_word(memory, walk->cframe, layout->cframe_previous);
    return enter_cframe(walk, layout, memory, older) ? WALK_ENTRY : WALK_BROKEN;
}

static int32_t index_in(uint64_t bytecode, int64_t units, uint64_t pointer)
{
    int64_t index = (int64_t)(pointer - bytecode) >> LOG2_CODE_UNIT;
    return index >= -1 && index <= units && index < INSTRUCTION_HAS_EXECUTORS ? (int32_t)index : INSTRUCTION_UNKNOWN;
}

static int32_t instruction_index(const struct layout *layout, struct memory *memory, uint64_t frame, uint64_t code)
{
    uint64_t pointer = memory_word(memory, frame, layout->frame_instruction);
    int64_t units = (int64_t)memory_word(memory, code, layout->object_size);
    int32_t index = index_in(code + (uint64_t)layout->code_bytecode, units, pointer);
    if (index != INSTRUCTION_UNKNOWN || !layout->frame_bytecode_copy) return index;

    /* A free-threaded build gives each thread a copy of the bytecode. The array of copies starts with its size. */
    int64_t copy = MEMORY_FIELD(int32_t, memory, frame, layout->frame_bytecode_copy);
    uint64_t copies = memory_word(memory, code, layout->code_bytecode_copies);
    return index_in(memory_word(memory, copies, (copy + 1) * (int64_t)sizeof(uint64_t)), units, pointer);
}

static bool is_parked(const struct layout *layout, struct memory *memory, uint64_t frame)
{
    uint16_t unit = MEMORY_FIELD(uint16_t, memory, memory_word(memory, frame, layout->frame_instruction), 0);
    int32_t opcode = (uint8_t)unit, argument = unit >> 8;
    return (opcode == layout->parked_opcode || opcode == layout->parked_opcode_quick) &&
           (argument & layout->parked_argument_bits) == layout->parked_argument_bits;
}

/* Nuitka's frames never leave their first instruction. Their type is called compiled_frame. */
static void recognise_compiled(const struct layout *layout, struct memory *memory, uint64_t object,
                               struct snapshot_entry *entry)
{
    const uint64_t compiled = UINT64_C(0x64656c69706d6f63); /* the first eight letters */
    uint64_t type = object ? memory_word(memory, object, layout->object_type) : 0;
    if (!type || memory_word(memory, memory_word(memory, type, layout->type_name), 0) != compiled) return;
    int32_t line = MEMORY_FIELD(int32_t, memory, object, layout->frame_line);
    entry->instruction = line > 0 ? line : 0;
    entry->kind = ENTRY_COMPILED_FRAME;
}

static enum walk_step read_interpreter_frame(const struct layout *layout, struct memory *memory, uint64_t frame,
                                             struct snapshot_entry *entry)
{
    uint8_t owner = MEMORY_FIELD(uint8_t, memory, frame, layout->frame_owner);
    if (owner >= OWNER_SHIM) {
        *entry = (struct snapshot_entry){.value = frame, .kind = ENTRY_MARKER};
        return layout->eval_style == EVAL_SHIM_SERIES ? WALK_ENTRY : WALK_SKIPPED;
    }
    uint64_t code = memory_word(memory, frame, layout->frame_code) & ~(uint64_t)OBJECT_TAG_BITS;
    int32_t index = instruction_index(layout, memory, frame, code);
    *entry = (struct snapshot_entry){.value = code, .instruction = index, .kind = ENTRY_FRAME};
    if (owner == OWNER_GENERATOR && index >= 0 && is_parked(layout, memory, frame)) entry->kind = ENTRY_RESTING_FRAME;
    if (owner == OWNER_GENERATOR && index == 0)
        recognise_compiled(layout, memory, memory_word(memory, frame, layout->frame_object), entry);
    bool incomplete = owner != OWNER_GENERATOR && index != INSTRUCTION_UNKNOWN &&
                      index < MEMORY_FIELD(int32_t, memory, code, layout->code_first_traceable);
    return incomplete ? WALK_SKIPPED : WALK_ENTRY;
}

static enum walk_step read_frame_object(const struct layout *layout, struct memory *memory, uint64_t frame,
                                        struct snapshot_entry *entry)
{
    bool resting = layout->frame_executing &&
                   MEMORY_FIELD(int8_t, memory, frame, layout->frame_executing) != layout->executing_value;
    *entry = (struct snapshot_entry){
        .value = memory_word(memory, frame, layout->frame_code),
        .instruction = MEMORY_FIELD(int32_t, memory, frame, layout->frame_instruction),
        .kind = resting ? ENTRY_RESTING_FRAME : ENTRY_FRAME,
    };
    if (entry->instruction == -1) recognise_compiled(layout, memory, frame, entry);
    return WALK_ENTRY;
}

enum walk_step frame_read(const struct layout *layout, struct memory *memory, uint64_t frame,
                          struct snapshot_entry *entry)
{
    return layout->frame_owner ? read_interpreter_frame(layout, memory, frame, entry)
                               : read_frame_object(layout, memory, frame, entry);
}

/* Brent's cycle detection: the checkpoint moves up at each power of two. */
static bool is_in_cycle(struct frame_walk *walk)
{
    if (walk->frame == walk->checkpoint_frame && walk->cframe == walk->checkpoint_cframe) return true;
    walk->steps++;
    if (walk->steps & (walk->steps - 1)) return false;
    walk->checkpoint_frame = walk->frame;
    walk->checkpoint_cframe = walk->cframe;
    return false;
}

static bool lacks_its_caller(const struct frame_walk *walk, const struct layout *layout, struct memory *memory,
                             uint64_t frame, const struct snapshot_entry *entry)
{
    if (entry->kind == ENTRY_MARKER || entry->kind == ENTRY_COMPILED_FRAME) return false;
    /* With no shim under it, the current frame is a generator that is being linked in or out, or a half-made shim. */
    if (layout->frame_shims) return walk->steps == 1 && (!walk->frame || walk->frame == walk->series_end);
    return !walk->frame && entry->kind == ENTRY_RESTING_FRAME && layout->frame_generator &&
           memory_word(memory, frame, layout->frame_generator);
}

/*
 * A new frame can be the current one before its link is written. The link then holds whatever lay there, which may lead
 * to a frame that has returned. So until it starts, the frames under it must fill their chunk with no gap or overlap.
 */
static bool fits_data_stack(struct frame_walk *walk, const struct layout *layout, struct memory *memory, uint64_t frame,
                            const struct snapshot_entry *entry)
{
    if (!walk->chunk) return true;
    if (walk->steps == 1 && entry->instruction == -1 &&
        MEMORY_FIELD(uint8_t, memory, frame, layout->frame_owner) != OWNER_GENERATOR) {
        walk->unchecked_end = frame;
    } else if (frame > walk->chunk && frame < walk->unchecked_end) {
        uint64_t slots = (uint64_t)MEMORY_FIELD(uint32_t, memory, entry->value, layout->code_variable_slots) +
                         MEMORY_FIELD(uint32_t, memory, entry->value, layout->code_stack_slots);
        if (frame + (uint64_t)layout->frame_locals + slots * sizeof(uint64_t) != walk->unchecked_end) return false;
        walk->unchecked_end = frame;
    }
    if (walk->frame) return true;
    return walk->unchecked_end <= walk->chunk + FIRST_CHUNK_START && frame != walk->chunk + LATER_CHUNK_START;
}

static enum walk_step note_executors(struct frame_walk *walk, const struct layout *layout, struct memory *memory,
                                     uint64_t frame, struct snapshot_entry *entry, enum walk_step step)
{
    bool in_executor = walk->in_executor;
    /* An eval call saves its caller's executor in the one slot of its shim. */
    walk->in_executor = layout->tstate_executor && entry->kind == ENTRY_MARKER &&
                        memory_word(memory, frame, layout->frame_locals) > OBJECT_TAG_BITS;
    if (!frame_takes_jit_bits(entry)) return step;
    if (layout->code_executors && memory_word(memory, entry->value, layout->code_executors))
        entry->instruction |= INSTRUCTION_HAS_EXECUTORS;
    if (!in_executor) return step;
    entry->instruction |= INSTRUCTION_IN_EXECUTOR;
    /* A closure only looks unstarted, so show it. The frame that CPython puts under a constructor never starts. */
    int64_t start = MEMORY_FIELD(int32_t, memory, entry->value, layout->code_first_traceable);
    return start < (int64_t)memory_word(memory, entry->value, layout->object_size) ? WALK_ENTRY : step;
}

enum walk_step frame_walk_next(struct frame_walk *walk, const struct layout *layout, struct memory *memory,
                               struct snapshot_entry *entry)
{
    uint64_t frame = walk->frame;
    bool in_cframe = walk->cframe != walk->root_cframe;
    if (!frame && !in_cframe) return WALK_DONE;
    if (is_in_cycle(walk)) return WALK_BROKEN;
    if (in_cframe && frame == walk->series_end) return leave_cframe(walk, layout, memory, entry);

    if (!frame || !memory_read(memory, frame + (uint64_t)layout->frame_previous, &walk->frame, sizeof walk->frame))
        return WALK_BROKEN;
    enum walk_step step = frame_read(layout, memory, frame, entry);
    if (lacks_its_caller(walk, layout, memory, frame, entry)) return WALK_BROKEN;
    if (!fits_data_stack(walk, layout, memory, frame, entry)) return WALK_BROKEN;
    return note_executors(walk, layout, memory, frame, entry, step);
}
