/*
 * The mode behind `pyprof count`. Generated code adds to three counters, and calls in here only when the stack
 * changes; the counters then go to the stack that has ended.
 */
#include "util/alloc.h"
#include "valgrind/channel.h"
#include "valgrind/cpu.h"
#include "valgrind/ir.h"
#include "valgrind/mode.h"
#include "valgrind/stack.h"

static struct segment counters;
static uint64_t left_out[PHASE_COUNT];
static struct stack *stacks; /* by ThreadId */

/* Of the running thread. */
static struct {
    struct stack *stack;
    uint32_t label;    /* of the innermost native call */
    uint64_t *limit;   /* that label's */
    struct node *node; /* NULL while it is not measured */
    enum tool_phase phase;
} current;

/*
 * The highest stack pointer with which code of this label is still in the innermost call: 0 for all other labels.
 * Generated code reads it.
 */
static uint64_t *limit_of(uint32_t label)
{
    static struct map limits;
    if (!map_get(&limits, label)) map_put_pointer(&limits, label, alloc_zeroed(1, sizeof(uint64_t)));
    return map_get_pointer(&limits, label);
}

static void set_limit(void)
{
    struct native_call call =
        current.stack->natives.count ? VEC_LAST(&current.stack->natives) : (struct native_call){0};
    if (current.limit) *current.limit = 0;
    if (!current.limit || call.label != current.label) current.limit = limit_of(call.label);
    current.label = call.label;
    *current.limit = call.pointer;
}

static void charge(void)
{
    if (current.node) {
        current.node->cost.instructions += counters.instructions;
        current.node->cost.reads += counters.reads;
        current.node->cost.writes += counters.writes;
    } else {
        left_out[current.phase] += counters.instructions;
    }
    counters = (struct segment){0};
}

static void switch_node(bool called)
{
    charge();
    set_limit();
    current.phase = python_thread->phase;
    current.node = current.phase == PHASE_MEASURED ? stack_node(current.stack) : NULL;
    if (current.node) current.node->cost.calls += called;
}

static void on_entry(const struct tool_function *function, uint64_t pointer)
{
    switch_node(stack_enter(current.stack, function, pointer, true));
}

static void on_jump(const struct tool_function *function, uint64_t pointer)
{
    switch_node(stack_enter(current.stack, function, pointer, false));
}

/* No exception unwinds into the interpreter's hidden functions, so they are reached only by calls and returns. */
static bool may_be_reached_from_outside(uint64_t address, const struct tool_function *function)
{
    bool is_internal = function->flags & FUNCTION_IN_PYTHON && !(function->flags & FUNCTION_SHOWN);
    return !is_internal || address == function->start || cpu_may_follow_call(address, address - function->start);
}

/* One comparison finds calls, returns, tail calls and long jumps alike. */
static void begin_block(IRSB *out, uint64_t address, const struct tool_function *function)
{
    if (function->flags & FUNCTION_STUB || !may_be_reached_from_outside(address, function)) return;
    bool at_entry = function->flags & FUNCTION_ENTRY && address == function->start;
    IRExpr *pointer = ir_register(out, cpu_registers.stack_pointer), *guard = NULL;
    if (!at_entry || !(function->flags & FUNCTION_SHOWN))
        guard = ir_binary(out, Iop_CmpLT64U, ir_load(out, limit_of(function->label)), pointer);
    ir_call(out, guard, "on_block", at_entry ? (void *)on_entry : (void *)on_jump,
            mkIRExprVec_2(ir_word((uintptr_t)function), pointer));
}

static void count_guarded(IRSB *out, const IRStmt *statement, const struct access *access)
{
    (void)statement;
    if (!access->guard) return;
    IRExpr *happens = ir_atom(out, IRExpr_Unop(Iop_1Uto64, access->guard));
    if (access->kind & ACCESS_READ) ir_add(out, &counters.reads, happens);
    if (access->kind & ACCESS_WRITE) ir_add(out, &counters.writes, happens);
}

static void end_segment(IRSB *out, const struct segment *segment)
{
    if (segment->instructions) ir_add(out, &counters.instructions, ir_word(segment->instructions));
    if (segment->reads) ir_add(out, &counters.reads, ir_word(segment->reads));
    if (segment->writes) ir_add(out, &counters.writes, ir_word(segment->writes));
}

static void python_changed(struct python_change change)
{
    stack_follow_python(current.stack, change);
    switch_node(change.called);
}

static void thread_runs(ThreadId thread)
{
    current.stack = &stacks[thread];
    switch_node(false);
}

static void thread_created(ThreadId thread)
{
    if (!stacks) stacks = alloc_zeroed(VG_N_THREADS, sizeof *stacks);
    stack_deinit(&stacks[thread]);
}

static void enters_signal_stack(ThreadId thread)
{
    python_thread_runs(thread);
    stack_enter_signal_stack(&stacks[thread]);
}

static void after_signal(ThreadId thread, Int signal)
{
    (void)signal;
    stack_leave_handler(&stacks[thread], VG_(get_SP)(thread));
}

static void start(void)
{
    VG_(track_post_deliver_signal)(after_signal);
}

static void flush(void)
{
    charge();
    tree_flush();
    channel_send(TOOL_LEFT_OUT, left_out, sizeof left_out);
    VG_(memset)(left_out, 0, sizeof left_out);
}

static void forked(ThreadId thread)
{
    tree_clear();
    stacks[thread].path.count = 0;
    current.node = NULL;
}

const struct mode count_mode = {
    .name = "count",
    .start = start,
    .begin_block = begin_block,
    .statement = count_guarded,
    .end_segment = end_segment,
    .python_changed = python_changed,
    .thread_runs = thread_runs,
    .thread_created = thread_created,
    .enters_signal_stack = enters_signal_stack,
    .flush = flush,
    .forked = forked,
};
