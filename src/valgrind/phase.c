#include "valgrind/phase.h"

#include "cpython/dict.h"
#include "util/alloc.h"
#include "valgrind/channel.h"
#include "valgrind/client_memory.h"

struct phase_options phase_options;
static uint64_t started; /* enum tool_code_flag */

static void report_start(enum tool_code_flag flag)
{
    if (started & flag) return;
    started |= flag;
    channel_send(TOOL_ENTERED, &(uint64_t){flag}, sizeof(uint64_t));
}

static bool is_eligible(const struct python_thread *thread)
{
    return thread->in_script || phase_options.whole_process;
}

static bool is_inside(const struct python_thread *thread)
{
    return is_eligible(thread) && (phase_options.only ? thread->chosen_depth : thread->script_depth);
}

/* A native thread is measured while any Python thread is: its caller is unknown, and it may predate the script. */
static enum tool_phase phase_of(const struct python_thread *thread)
{
    if (thread->is_native && thread->another_is_inside) return PHASE_MEASURED;
    if (!is_eligible(thread)) return started & CODE_SCRIPT ? PHASE_SHUTDOWN : PHASE_START_UP;
    if (!phase_options.only || thread->chosen_depth) return PHASE_MEASURED;
    return thread->another_is_inside ? PHASE_BESIDE : PHASE_OUTSIDE;
}

void phase_begin(struct python_thread *thread, struct python_thread *creator)
{
    thread->in_script = creator && creator->in_script;
    thread->is_native = creator && !EXCHANGE(creator->starts_python_thread, false);
    thread->phase = phase_of(thread);
}

void phase_resume(struct python_thread *thread, const struct python_thread *threads, size_t count)
{
    thread->another_is_inside = false;
    for (const struct python_thread *other = threads; other < threads + count && !thread->another_is_inside; other++)
        thread->another_is_inside = other != thread && is_inside(other);
    thread->phase = phase_of(thread);
}

static bool runs_in_main(const struct layout *layout, const struct python_frame *frame)
{
    struct object_reader reader = {layout, &client_memory};
    uint64_t globals = memory_word(&client_memory, frame->address, layout->frame_globals);
    return object_name_equals(reader, dict_get(reader, globals, "__name__"), "__main__");
}

static void enter(const struct layout *layout, struct python_thread *thread, size_t index)
{
    const struct python_frame *frame = &thread->frames.items[index];
    uint32_t flags = frame->code ? frame->code->named.flags : 0;
    if (flags & CODE_SCRIPT && (!thread->in_script || thread->script_frame == frame->address) &&
        runs_in_main(layout, frame)) {
        thread->in_script = true;
        thread->script_frame = frame->address;
        thread->script_depth = index + 1;
        report_start(CODE_SCRIPT);
    }
    if (flags & CODE_CHOSEN && !thread->chosen_depth) {
        thread->chosen_depth = index + 1;
        report_start(CODE_CHOSEN);
    }
}

void phase_update(const struct layout *layout, struct python_thread *thread, struct python_change change)
{
    if (change.kept < thread->chosen_depth) thread->chosen_depth = 0;
    if (change.kept < thread->script_depth) {
        thread->script_depth = 0;
        thread->in_script = change.switched; /* the script goes on in another greenlet */
    }
    for (size_t i = change.kept; i < thread->frames.count; i++) enter(layout, thread, i);
    thread->phase = phase_of(thread);
}
