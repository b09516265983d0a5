#include "valgrind/python.h"

#include "cpython/frames.h"
#include "util/alloc.h"
#include "valgrind/channel.h"
#include "valgrind/client_memory.h"
#include "valgrind/mode.h"
#include "valgrind/phase.h"

enum {
    MOST_HIDDEN_IN_A_ROW = 64,
    MOST_FRAMES = 1 << 20
};

bool python_tracks_lines;
struct python_watchpoints python_watchpoints;
struct python_thread *python_thread;
struct runtime python_runtime;

static const struct layout *const layout = &python_runtime.layout;
static uint64_t hash_secret;
static struct python_thread *threads; /* by ThreadId */
static ThreadId thread_count;         /* no higher id has been used */

void python_learn_runtime(uint64_t address)
{
    channel_send(TOOL_ASK_RUNTIME, &address, sizeof address);
    struct tool_runtime answer;
    if (!channel_receive(&answer, sizeof answer)) return;
    python_runtime = answer.runtime;
    hash_secret = answer.hash_secret;
}

void python_on_random_bytes(uint64_t address, size_t size)
{
    if (address && address == hash_secret) VG_(memset)((void *)address, 0, size);
}

static void set_watchpoints(void)
{
    const struct python_thread *thread = python_thread;
    python_watchpoints = (struct python_watchpoints){0};
    if (!thread->states.count) return;
    const struct python_state *state = &VEC_LAST(&thread->states);
    if (layout->eval_style == EVAL_CFRAME_SERIES) {
        python_watchpoints.cframe = state->tstate + (uint64_t)layout->tstate_cframe;
        python_watchpoints.frame = state->cframe + (uint64_t)layout->cframe_frame;
    } else {
        python_watchpoints.frame = state->tstate + (uint64_t)layout->tstate_frame;
    }
    if (thread->frames.count && VEC_LAST(&thread->frames).code)
        python_watchpoints.instruction = VEC_LAST(&thread->frames).address + (uint64_t)layout->frame_instruction;
}

void python_thread_ended(ThreadId thread)
{
    VEC_FREE(&threads[thread].frames);
    VEC_FREE(&threads[thread].states);
    threads[thread] = (struct python_thread){0};
}

void python_thread_created(ThreadId creator, ThreadId thread)
{
    if (!threads) threads = alloc_zeroed(VG_N_THREADS, sizeof *threads);
    if (thread >= thread_count) thread_count = thread + 1;
    python_thread_ended(thread);
    phase_begin(&threads[thread], creator == VG_INVALID_THREADID ? NULL : &threads[creator]);
}

void python_forked(ThreadId thread)
{
    for (ThreadId other = 0; other < thread_count; other++)
        if (other != thread) python_thread_ended(other);
}

void python_thread_runs(ThreadId thread)
{
    python_thread = &threads[thread];
    phase_resume(&threads[thread], threads, thread_count);
    set_watchpoints();
}

void python_on_eval(uint64_t first_argument, uint64_t second_argument)
{
    if (!layout->version) return;
    struct python_thread *thread = python_thread;
    /* Where the runtime names the thread state that runs, the eval loop may not be passed one. */
    uint64_t tstate =
        python_runtime.gil_holder ? memory_word(&client_memory, python_runtime.gil_holder, 0) : first_argument;
    thread->entering = first_argument == tstate ? second_argument : first_argument;
    if (thread->states.count && VEC_LAST(&thread->states).tstate == tstate) return;
    if (!thread->frames.count) thread->states.count = 0;
    VEC_PUSH(&thread->states, (struct python_state){tstate, memory_word(&client_memory, tstate, layout->tstate_cframe),
                                                    thread->frames.count});
    set_watchpoints();
}

static uint64_t caller_of(uint64_t frame)
{
    return memory_word(&client_memory, frame, layout->frame_previous);
}

/*
 * Whether CPython itself would show the frame. Calling a generator's function only makes the generator, in a frame
 * that it does not own yet.
 */
static bool describe(uint64_t address, struct python_frame *frame)
{
    uint8_t owner =
        layout->frame_owner ? MEMORY_FIELD(uint8_t, &client_memory, address, layout->frame_owner) : OWNER_GENERATOR;
    if (owner >= OWNER_SHIM) return false;
    uint64_t code = memory_word(&client_memory, address, layout->frame_code) & ~(uint64_t)OBJECT_TAG_BITS;
    *frame = (struct python_frame){.address = address, .code = codes_at(layout, code)};
    if (!frame->code) return true;
    frame->place = frame->code->named.frame;
    return !frame->code->is_shim && (owner == OWNER_GENERATOR || !frame->code->is_generator);
}

static uint64_t frame_below(size_t count)
{
    const struct python_thread *thread = python_thread;
    return count > VEC_LAST(&thread->states).base ? thread->frames.items[count - 1].address : 0;
}

/* The first frame from `address` on that is shown or is `known`; 0 at the end. `frame` describes a shown one. */
static uint64_t skip_hidden(uint64_t address, uint64_t known, struct python_frame *frame)
{
    for (int i = 0; address && i < MOST_HIDDEN_IN_A_ROW; i++, address = caller_of(address))
        if (address == known || describe(address, frame)) return address;
    return 0;
}

static void find_line(struct python_frame *frame)
{
    if (!python_tracks_lines || !frame->code) return;
    struct snapshot_entry entry;
    frame_read(layout, &client_memory, frame->address, &entry);
    if (entry.kind == ENTRY_COMPILED_FRAME) return; /* Nuitka notes a line only before a call or an exception */
    frame->place = codes_line_frame(frame->code, entry.instruction, frame->place);
}

static void push(struct python_frame frame)
{
    find_line(&frame);
    VEC_PUSH(&python_thread->frames, frame);
}

/* For a change that is neither one call nor one return. Returns how many frames stay. */
static size_t read_all_frames(uint64_t address)
{
    static VEC(struct python_frame) chain;
    struct python_thread *thread = python_thread;
    chain.count = 0;
    for (struct python_frame frame; chain.count < MOST_FRAMES && skip_hidden(address, 0, &frame);) {
        VEC_PUSH(&chain, frame);
        if (!frame.code) break;
        address = caller_of(frame.address);
    }
    size_t kept = VEC_LAST(&thread->states).base;
    for (; chain.count && kept < thread->frames.count; kept++, chain.count--) {
        const struct python_frame *old = &thread->frames.items[kept];
        if (old->address != VEC_LAST(&chain).address || old->code != VEC_LAST(&chain).code) break;
    }
    thread->frames.count = kept;
    while (chain.count) push(chain.items[--chain.count]);
    return kept;
}

/* A cframe is published before it is filled in, so its frame is taken from the arguments of the eval call. */
static uint64_t current_frame(struct python_thread *thread)
{
    if (!python_watchpoints.cframe) return memory_word(&client_memory, python_watchpoints.frame, 0);
    uint64_t cframe = memory_word(&client_memory, python_watchpoints.cframe, 0);
    bool is_new = EXCHANGE(VEC_LAST(&thread->states).cframe, cframe) != cframe && thread->entering;
    return is_new ? thread->entering : memory_word(&client_memory, cframe, layout->cframe_frame);
}

/* A throw() links in each generator on its way down without running it. */
static bool only_passes_throw(uint64_t frame, uint64_t function_flags)
{
    struct snapshot_entry entry;
    if (function_flags & FUNCTION_EVAL || !VEC_LAST(&python_thread->frames).code->is_generator) return false;
    return frame_read(layout, &client_memory, frame, &entry) == WALK_ENTRY && entry.kind == ENTRY_RESTING_FRAME;
}

static bool is_called_by(const struct python_frame *frame, uint64_t top)
{
    struct python_frame unused;
    uint64_t caller = caller_of(frame->address);
    if (!caller && layout->frame_generator && frame->code->is_generator) return true; /* a throw() left it unlinked */
    return skip_hidden(caller, top, &unused) == top;
}

/* Returns false if nothing has changed. */
static bool follow(struct python_thread *thread, uint64_t function_flags, struct python_change *change)
{
    size_t count = thread->frames.count;
    uint64_t current = current_frame(thread), top = frame_below(count), caller = top ? frame_below(count - 1) : 0;
    bool evaluated = current && current == thread->entering;
    if (evaluated) thread->entering = 0;
    struct python_frame frame = {0};
    if (evaluated && !describe(current, &frame)) return false; /* its link to its caller may not be there yet */
    if (!evaluated && current != top) current = skip_hidden(current, caller, &frame);
    if (current == top) return false;

    change->switched = function_flags & FUNCTION_SWITCHER;
    if (current == caller) {
        change->kept = --thread->frames.count;
    } else if (!change->switched && frame.code && (evaluated || is_called_by(&frame, top))) {
        change->kept = count;
        push(frame);
        change->called = evaluated || !only_passes_throw(current, function_flags);
    } else if (count || frame.code) { /* otherwise the thread state is dead, and its memory has another use */
        change->kept = read_all_frames(current);
    }
    return true;
}

void python_on_frame_store(uint64_t function_flags)
{
    struct python_thread *thread = python_thread;
    struct python_change change = {0};
    if (!thread->states.count) return;
    bool changed = follow(thread, function_flags, &change);
    if (changed && thread->states.count > 1 && thread->frames.count == VEC_LAST(&thread->states).base)
        thread->states.count--;
    set_watchpoints();
    if (!changed) return;
    phase_update(layout, thread, change);
    mode->python_changed(change);
}

void python_on_instruction_store(void)
{
    struct python_thread *thread = python_thread;
    if (!thread->frames.count) return;
    struct python_frame *frame = &VEC_LAST(&thread->frames);
    uint32_t before = frame->place;
    find_line(frame);
    if (frame->place != before)
        mode->python_changed((struct python_change){.kept = thread->frames.count, .moved = true});
}
