#include "valgrind/instrument.h"

#include "valgrind/channel.h"
#include "valgrind/cpu.h"
#include "valgrind/functions.h"
#include "valgrind/ir.h"
#include "valgrind/mode.h"
#include "valgrind/python.h"

/* A watched address, and whether a store in this segment has hit it. */
struct watched {
    const uint64_t *variable;
    IRExpr *address, *hit;
};

struct translation {
    IRSB *out;
    const struct tool_function *function;
    struct segment segment;
    struct watched frame, cframe, instruction;
};

static IRExpr *unless_always(IRExpr *guard)
{
    return guard->tag == Iex_Const && guard->Iex.Const.con->Ico.U1 ? NULL : guard;
}

static int size_of(const IRSB *block, const IRExpr *value)
{
    return sizeofIRType(typeOfIRExpr(block->tyenv, value));
}

static struct access guarded_load(const IRLoadG *load)
{
    IRType widened, loaded;
    typeOfIRLoadGOp(load->cvt, &widened, &loaded);
    return (struct access){ACCESS_READ, sizeofIRType(loaded), load->addr, unless_always(load->guard)};
}

static struct access helper_access(const IRDirty *helper)
{
    if (helper->mFx == Ifx_None) return (struct access){0};
    enum access_kind kind = (helper->mFx == Ifx_Write ? 0 : ACCESS_READ) | (helper->mFx == Ifx_Read ? 0 : ACCESS_WRITE);
    return (struct access){kind, helper->mSize, helper->mAddr, unless_always(helper->guard)};
}

static struct access access_of(const IRSB *block, const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp: {
        const IRExpr *value = statement->Ist.WrTmp.data;
        if (value->tag != Iex_Load) return (struct access){0};
        return (struct access){ACCESS_READ, size_of(block, value), value->Iex.Load.addr, NULL};
    }
    case Ist_Store:
        return (struct access){ACCESS_WRITE, size_of(block, statement->Ist.Store.data), statement->Ist.Store.addr,
                               NULL};
    case Ist_LoadG: return guarded_load(statement->Ist.LoadG.details);
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        return (struct access){ACCESS_WRITE, size_of(block, store->data), store->addr, unless_always(store->guard)};
    }
    case Ist_CAS: {
        const IRCAS *swap = statement->Ist.CAS.details;
        int size = size_of(block, swap->dataLo) * (swap->dataHi ? 2 : 1);
        return (struct access){ACCESS_READ | ACCESS_WRITE, size, swap->addr, NULL};
    }
    case Ist_LLSC: {
        const IRExpr *stored = statement->Ist.LLSC.storedata;
        int size = size_of(block, stored ? stored : IRExpr_RdTmp(statement->Ist.LLSC.result));
        return (struct access){stored ? ACCESS_WRITE : ACCESS_READ, size, statement->Ist.LLSC.addr, NULL};
    }
    case Ist_Dirty: return helper_access(statement->Ist.Dirty.details);
    default: return (struct access){0};
    }
}

static void compare(IRSB *out, struct watched *watched, const struct access *store)
{
    if (!watched->address) watched->address = ir_load(out, watched->variable);
    IRExpr *hit = store->size <= (int)sizeof(uint64_t)
                      ? ir_binary(out, Iop_CmpEQ64, watched->address, store->address)
                      : ir_binary(out, Iop_CmpLT64U, ir_binary(out, Iop_Sub64, watched->address, store->address),
                                  ir_word((uint64_t)store->size));
    watched->hit = ir_either(out, watched->hit, hit);
}

static void watch_store(struct translation *translation, const struct access *store)
{
    const struct layout *layout = &python_runtime.layout;
    if (!layout->version || translation->function->flags & FUNCTION_LIBC) return;
    if (python_tracks_lines && store->size >= (int)sizeof(int32_t))
        compare(translation->out, &translation->instruction, store);
    if (store->size < (int)sizeof(uint64_t)) return;
    compare(translation->out, &translation->frame, store);
    if (layout->eval_style == EVAL_CFRAME_SERIES) compare(translation->out, &translation->cframe, store);
}

/* A compiler can reorder the stores that set up a frame, so they are examined only at the end of the segment. */
static void end_segment(struct translation *translation)
{
    IRSB *out = translation->out;
    if (translation->instruction.hit)
        IR_CALL(out, translation->instruction.hit, python_on_instruction_store, mkIRExprVec_0());
    if (translation->frame.hit)
        IR_CALL(out, ir_either(out, translation->cframe.hit, translation->frame.hit), python_on_frame_store,
                mkIRExprVec_1(ir_word(translation->function->flags)));
    if (mode->end_segment) mode->end_segment(out, &translation->segment);
}

static struct translation begin_segment(IRSB *out, const struct tool_function *function)
{
    return (struct translation){.out = out,
                                .function = function,
                                .frame.variable = &python_watchpoints.frame,
                                .cframe.variable = &python_watchpoints.cframe,
                                .instruction.variable = &python_watchpoints.instruction};
}

static void on_pthread_create(uint64_t stack_pointer)
{
    python_thread->starts_python_thread = functions_at(cpu_return_address(stack_pointer))->flags & FUNCTION_IN_PYTHON;
}

static void begin_block(IRSB *out, uint64_t address, const struct tool_function *function)
{
    bool is_eval = function->flags & FUNCTION_EVAL && function->flags & FUNCTION_ENTRY && address == function->start;
    if (is_eval || (function->flags & FUNCTION_IN_PYTHON && !python_runtime.layout.version))
        python_learn_runtime(address);
    if (mode->begin_block) mode->begin_block(out, address, function);
    if (function->flags & FUNCTION_PTHREAD_CREATE && function->flags & FUNCTION_ENTRY && address == function->start)
        IR_CALL(out, NULL, on_pthread_create, mkIRExprVec_1(ir_register(out, cpu_registers.stack_pointer)));
    if (is_eval)
        IR_CALL(out, NULL, python_on_eval,
                mkIRExprVec_2(ir_register(out, cpu_registers.first_argument),
                              ir_register(out, cpu_registers.second_argument)));
}

/* Calls and pushes store at the new stack pointer, so they need no comparison with the watchpoints. */
static bool is_push(const IRSB *in, int index, const struct access *store)
{
    const IRStmt *before = in->stmts[index - 1];
    return before->tag == Ist_Put && before->Ist.Put.offset == cpu_registers.stack_pointer &&
           eqIRAtom(before->Ist.Put.data, store->address);
}

static void copy_statement(struct translation *translation, const IRSB *in, int index)
{
    IRStmt *statement = in->stmts[index];
    if (statement->tag == Ist_Exit) {
        end_segment(translation);
        *translation = begin_segment(translation->out, translation->function);
    }
    struct access access = access_of(in, statement);
    if (mode->statement) mode->statement(translation->out, statement, &access);
    addStmtToIRSB(translation->out, statement);

    translation->segment.instructions += statement->tag == Ist_IMark;
    translation->segment.reads += access.kind & ACCESS_READ && !access.guard;
    translation->segment.writes += access.kind & ACCESS_WRITE && !access.guard;
    if (statement->tag == Ist_Store && !is_push(in, index, &access)) watch_store(translation, &access);
}

static void report_undecoded(uint64_t address)
{
    channel_send(TOOL_UNDECODED, &address, sizeof address);
}

IRSB *instrument_block(const IRSB *in, uint64_t address)
{
    IRSB *out = deepCopyIRSBExceptStmts(in);
    int index = 0;
    for (; index < in->stmts_used && in->stmts[index]->tag != Ist_IMark; index++) addStmtToIRSB(out, in->stmts[index]);

    struct translation translation = begin_segment(out, functions_at(address));
    begin_block(out, address, translation.function);
    for (; index < in->stmts_used; index++)
        if (in->stmts[index]->tag != Ist_NoOp) copy_statement(&translation, in, index);
    end_segment(&translation);
    if (in->jumpkind == Ijk_NoDecode) IR_CALL(out, NULL, report_undecoded, mkIRExprVec_1(in->next));
    return out;
}
