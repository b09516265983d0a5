/* Reads the calling thread's own Python frames. They cannot change while it allocates, with the GIL or without. */
#pragma once

#include "agent/heap/native.h"
#include "agent/heap/pages.h"
#include "pyprof/linux/heap.h"

/* Py_IsInitialized(), which only reads a variable. It turns false before the interpreter frees anything. */
extern int (*python_is_initialized)(void) __attribute__((visibility("hidden")));
/* Only on Python 2: this thread's state. The hook that sees it freed must clear this. */
extern THREAD_LOCAL uint64_t python_own_state __attribute__((visibility("hidden")));

/* Returns the name of a function that the interpreter does not export, having changed nothing, or NULL. */
const char *python_init(void);

/* These need the lock. */
void python_open(void);
/* Returns a hash of the frames, and adds to the stack's flags. */
uint64_t python_walk(const struct backtrace *natives, uint32_t *flags);
/* Finds or adds the record of the stack that was walked last. Returns false if there is no room. */
bool python_intern(uint32_t *node);
bool python_has_code_at(const struct backtrace_frame *frame);
