/* Adding to a block of Valgrind's intermediate code. Values are atoms: 64-bit words, or truth values. */
#pragma once

#include "valgrind/core.h"

IRExpr *ir_word(uint64_t value);
/* Puts any expression of atoms in a temporary. */
IRExpr *ir_atom(IRSB *out, IRExpr *expression);
IRExpr *ir_binary(IRSB *out, IROp operation, IRExpr *left, IRExpr *right);
/* `left` may be NULL, for false. */
IRExpr *ir_either(IRSB *out, IRExpr *left, IRExpr *right);
IRExpr *ir_register(IRSB *out, int offset);

/* These work on the tool's own variables. */
IRExpr *ir_load(IRSB *out, const uint64_t *variable);
void ir_add(IRSB *out, uint64_t *variable, IRExpr *amount);

/* `guard` may be NULL, for always. `arguments` come from mkIRExprVec_N(). */
#define IR_CALL(out, guard, function, arguments) ir_call(out, guard, #function, (void *)(function), arguments)
void ir_call(IRSB *out, IRExpr *guard, const char *name, void *function, IRExpr **arguments);
