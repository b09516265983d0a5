#include "valgrind/ir.h"

IRExpr *ir_word(uint64_t value)
{
    return IRExpr_Const(IRConst_U64(value));
}

IRExpr *ir_atom(IRSB *out, IRExpr *expression)
{
    IRTemp temporary = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, expression));
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
}

IRExpr *ir_binary(IRSB *out, IROp operation, IRExpr *left, IRExpr *right)
{
    return ir_atom(out, IRExpr_Binop(operation, left, right));
}

IRExpr *ir_either(IRSB *out, IRExpr *left, IRExpr *right)
{
    return left ? ir_binary(out, Iop_Or1, left, right) : right;
}

IRExpr *ir_register(IRSB *out, int offset)
{
    return ir_atom(out, IRExpr_Get(offset, Ity_I64));
}

IRExpr *ir_load(IRSB *out, const uint64_t *variable)
{
    return ir_atom(out, IRExpr_Load(Iend_LE, Ity_I64, ir_word((uintptr_t)variable)));
}

void ir_add(IRSB *out, uint64_t *variable, IRExpr *amount)
{
    IRExpr *sum = ir_binary(out, Iop_Add64, ir_load(out, variable), amount);
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, ir_word((uintptr_t)variable), sum));
}

void ir_call(IRSB *out, IRExpr *guard, const char *name, void *function, IRExpr **arguments)
{
    IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(function), arguments);
    if (guard) call->guard = guard;
    addStmtToIRSB(out, IRStmt_Dirty(call));
}
