/* Unwinding a copy of a stack by the frame rules of its code, whatever the file format. */
#pragma once

#include "arch/stack_copy.h"
#include "unwind/address_space.h"
#include "util/vec.h"

/* One frame on the stack; an inlined call has none. It owns the stack addresses from sp up to, not including, cfa. */
struct native_frame {
    struct site *site; /* never NULL. For a caller it lies inside the call instruction, not after it. */
    uint64_t sp, cfa;  /* cfa equals sp in a last frame whose extent is unknown */
};

typedef VEC(struct native_frame) native_stack;

enum unwind_result {
    UNWIND_COMPLETE,   /* the outermost frame was reached */
    UNWIND_COPY_ENDED, /* the stack goes on past the end of the copy */
    UNWIND_FAILED,
};

/* Replaces `frames`, innermost first. Whatever the result, every frame returned is one that was on the stack. */
enum unwind_result unwind_stack(struct address_space *space, const struct registers *registers,
                                const struct stack_copy *stack, native_stack *frames);
