/* Decoding the symbols that Cython, mypyc, Nuitka and f2py generate into the names that the programmer wrote. */
#pragma once

#include <stdbool.h>

enum compiled_kind {
    COMPILED_NOT,       /* from none of these compilers, or ambiguous: it keeps its name */
    COMPILED_SUPPORT,   /* their run-time library */
    COMPILED_SLOT,      /* a nameless wrapper, into which a function may have been inlined */
    COMPILED_FUNCTION,  /* of Cython or mypyc */
    COMPILED_GENERATOR, /* of Cython; the symbol gives only the enclosing scope */
    COMPILED_NUITKA,
};

/* One function can be several in C, which call each other in this order. */
enum compiled_stage {
    STAGE_WRAPPER,
    STAGE_DEF,
    STAGE_CDEF,
};

struct compiled_symbol {
    enum compiled_kind kind;
    enum compiled_stage stage;
    char *name; /* `package.module.Class.function`, but for Nuitka the function's co_name */
    char *file; /* for Nuitka: `package/module.py`, or NULL for the main program */
};

/* Many symbols can be read in more than one way. The strings in the binary decide. */
struct compiled_binary {
    bool (*holds)(void *context, const char *string);
    void *context;
};

/* `symbol` is as from symbol_name_readable. */
struct compiled_symbol compiled_symbol_decode(const char *symbol, struct compiled_binary binary);
void compiled_symbol_deinit(struct compiled_symbol *symbol);
