/* Access to the interpreter: its exported functions, and its thread states and frames through struct layout. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/interpreter.h"
#include "cpython/objects.h"

/* A member of one of the interpreter's structs, named by its offset in struct layout. */
#define PYTHON_FIELD(type, base, offset) (*(type *)((uintptr_t)(base) + (uintptr_t)python_layout()->offset))
/* Sets the member of `api` that is named after one of the interpreter's symbols. Its value is whether that exists. */
#define PYTHON_BIND(api, name) (((api).name = interpreter_symbol(#name)) != NULL)

extern struct python_api {
    void *(*PyInterpreterState_Head)(void);
    void *(*PyThreadState_Get)(void);
    int (*Py_IsInitialized)(void);
    void (*Py_IncRef)(void *object);
    void (*Py_DecRef)(void *object);
    void *(*PyThreadState_Swap)(void *tstate);
    void (*PyEval_SetTrace)(void *function, void *object);
    void (*PyUnstable_GC_VisitObjects)(int (*visit)(void *object, void *context), void *context);
} python __attribute__((visibility("hidden")));

static inline const struct layout *python_layout(void)
{
    return &agent_header()->runtime.layout;
}

static inline struct object_reader python_reader(void)
{
    return (struct object_reader){.layout = python_layout()};
}

bool python_bind(void);

/* A PyTypeObject from tp_base on. From 3.12 those of the interpreter's own types lack `dict` and `subclasses`. */
struct python_type_tail {
    void *base, *dict, *get;
    void *between[10];
    void *subclasses;
};

void *python_type(const void *object);
const struct python_type_tail *python_type_tail(const void *type);
bool python_is_metatype(const void *type);
bool python_is_type(const void *object);
/* Whether this is a string, but not of a Python subclass, which could notice being kept alive or hashed. */
bool python_is_plain_string(const void *object);

/* Calls `work` while no other thread of this interpreter runs Python or a hook. It must not call the interpreter. */
void python_run_exclusively(void (*work)(void));
/* False in the child of a fork, for the state of a thread that exists only in the parent. */
bool python_is_alive(const void *tstate);
/* Calls `visit` for each thread state of an interpreter whose frames can be read. */
void python_each_thread(void *interpreter, void (*visit)(void *tstate));

enum frame_state {
    FRAME_RUNNING,
    FRAME_HIDDEN,   /* the interpreter's own */
    FRAME_RESTING,  /* linked in only to pass a throw() on */
    FRAME_UNLINKED, /* the same, and without a link to its caller */
};

/* The newest frame of a thread state, or 0. */
uint64_t python_frame(const void *tstate);
uint64_t python_caller(uint64_t frame);
uint64_t python_code(uint64_t frame);
enum frame_state python_frame_state(uint64_t frame);

/* Whether the code is that of a generator or coroutine. */
bool python_is_resumable(uint64_t code);
/* For a frame of such code that is being entered: whether it has run before. */
bool python_has_started(uint64_t frame);
/* Before 3.12, for a frame that is being left with `result`: returns the result if it is yielded, and else 0. */
uint64_t python_yielded(uint64_t frame, const void *result);
/* Whether a frame that yields this value is a coroutine that waits. */
bool python_awaits(uint64_t frame, uint64_t value);
