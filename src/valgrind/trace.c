/* The mode behind `memtrace`. Generated code logs addresses and calls nothing until the log is full. */
#include <string.h>

#include "util/alloc.h"
#include "valgrind/channel.h"
#include "valgrind/ir.h"
#include "valgrind/mode.h"
#include "valgrind/python.h"
#include "valgrind/trace_log.h"

#include <pub_tool_aspacehl.h>

static bool with_fetches;
static uint32_t *tids; /* by ThreadId; 0 until the thread first runs */
static uint32_t running_tid;

/* The segment that is being translated. */
static VEC(struct trace_step) steps;
static VEC(IRExpr *) addresses;
static uint64_t instruction;
static struct access last_access; /* of this instruction */

static bool take_option(const char *option)
{
    if (VG_(strcmp)(option, TRACE_OPTION_FETCHES) != 0) return false;
    with_fetches = true;
    return true;
}

static void start(void)
{
    tids = alloc_zeroed(VG_N_THREADS, sizeof *tids);
}

static void begin_block(IRSB *out, uint64_t address, const struct tool_function *function)
{
    (void)address, (void)function;
    IRExpr *is_full = ir_binary(out, Iop_CmpLT64U, ir_word(trace_log_limit()), ir_load(out, &trace_log_cursor));
    IR_CALL(out, is_full, trace_log_drain, mkIRExprVec_0());
}

static void add_step(enum trace_kind kind, uint32_t size)
{
    VEC_PUSH(&steps, (struct trace_step){.instruction = instruction, .size = size, .kind = kind});
}

static bool writes_back(const struct access *read, const struct access *write)
{
    return read->kind == ACCESS_READ && write->kind == ACCESS_WRITE && !read->guard && !write->guard &&
           read->size == write->size && eqIRAtom(read->address, write->address);
}

static void add_access(IRSB *out, const struct access *access)
{
    struct access before = EXCHANGE(last_access, *access);
    if (writes_back(&before, access)) {
        VEC_LAST(&steps).kind = TRACE_MODIFY;
        return;
    }
    bool reads = access->kind & ACCESS_READ, writes = access->kind & ACCESS_WRITE;
    add_step(reads && writes ? TRACE_MODIFY : reads ? TRACE_READ : TRACE_WRITE, (uint32_t)access->size);
    IRExpr *address = access->address;
    if (access->guard)
        address = ir_atom(out, IRExpr_ITE(access->guard, address, ir_word(TRACE_WORD(TRACE_SKIPPED, 0))));
    VEC_PUSH(&addresses, address);
}

static void add_statement(IRSB *out, const IRStmt *statement, const struct access *access)
{
    if (access->kind) add_access(out, access);
    if (statement->tag != Ist_IMark) return;
    instruction = statement->Ist.IMark.addr;
    last_access.kind = ACCESS_NONE;
    /* An instruction that Valgrind cannot decode has no length. */
    if (with_fetches && statement->Ist.IMark.len) add_step(TRACE_FETCH, statement->Ist.IMark.len);
}

static IRExpr *word_after(IRSB *out, IRExpr *start, size_t words)
{
    return ir_binary(out, Iop_Add64, start, ir_word(words * sizeof(uint64_t)));
}

static void end_segment(IRSB *out, const struct segment *segment)
{
    (void)segment;
    last_access.kind = ACCESS_NONE;
    if (!steps.count) return;
    tl_assert(steps.count <= TRACE_MOST_STEPS);
    uint32_t block = trace_log_define(steps.items, steps.count);
    IRExpr *cursor = ir_load(out, &trace_log_cursor);
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, cursor, ir_word(TRACE_WORD(TRACE_BLOCK, block))));
    for (size_t i = 0; i < addresses.count; i++)
        addStmtToIRSB(out, IRStmt_Store(Iend_LE, word_after(out, cursor, 1 + i), addresses.items[i]));
    IRExpr *end = word_after(out, cursor, 1 + addresses.count);
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, ir_word((uintptr_t)&trace_log_cursor), end));
    steps.count = addresses.count = 0;
}

static void send_span(struct trace_span span, const char *path)
{
    trace_log_drain();
    channel_send_parts(TRACE_MAPPING, (struct channel_part){&span, sizeof span},
                       (struct channel_part){path, strlen(path)});
}

static void mapped(uint64_t start, uint64_t size)
{
    const NSegment *segment = VG_(am_find_nsegment)(start);
    if (!segment || segment->kind != SkFileC) {
        send_span((struct trace_span){.start = start, .end = start + size, .region = TRACE_HEAP}, "");
        return;
    }
    uint64_t offset = (uint64_t)segment->offset + (start - segment->start);
    send_span((struct trace_span){start, start + size, offset, TRACE_FILE}, VG_(am_get_filename)(segment) ?: "");
}

static void send_stack(ThreadId thread)
{
    uint64_t end = VG_(thread_get_stack_max)(thread) + 1, size = VG_(thread_get_stack_size)(thread);
    if (size) send_span((struct trace_span){.start = end - size, .end = end, .region = TRACE_STACK}, "");
}

static void follow_python(void)
{
    const struct python_frame *frame = python_thread->frames.count ? &VEC_LAST(&python_thread->frames) : NULL;
    trace_log_move(python_thread->phase, running_tid, frame && frame->code ? frame->place + 1 : 0);
}

static void python_changed(struct python_change change)
{
    (void)change;
    follow_python();
}

static void thread_created(ThreadId thread)
{
    tids[thread] = 0;
}

static void thread_runs(ThreadId thread)
{
    if (!tids[thread]) {
        tids[thread] = (uint32_t)VG_(gettid)();
        send_stack(thread);
    }
    running_tid = tids[thread];
    follow_python();
}

static void forked(ThreadId thread)
{
    trace_log_restart();
    Int count;
    AUTO_FREE Addr *starts = VG_(get_segment_starts)(SkFileC, &count);
    for (Int i = 0; i < count; i++) mapped(starts[i], VG_(am_find_nsegment)(starts[i])->end + 1 - starts[i]);
    thread_created(thread);
    thread_runs(thread);
}

const struct mode trace_mode = {
    .name = TRACE_MODE,
    .option = take_option,
    .start = start,
    .begin_block = begin_block,
    .statement = add_statement,
    .end_segment = end_segment,
    .python_changed = python_changed,
    .thread_runs = thread_runs,
    .thread_created = thread_created,
    .mapped = mapped,
    .flush = trace_log_flush,
    .forked = forked,
};
