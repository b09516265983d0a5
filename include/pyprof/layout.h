/*
 * One CPython build, as data: byte offsets and behaviours. An offset of 0 means that the version lacks the field,
 * except where a comment says otherwise or every version has it.
 *
 * To add a CPython version:
 * 1. Run `scripts/generate-layouts INCLUDE_DIR` for each ABI (with CPU=aarch64, on the headers for ARM). If it fails to
 *    compile, a member was renamed: add the new expression to its FIELDS. `--check --debug` checks a debug build.
 * 2. Add the version to SUPPORTED in cpython/layout.c, and to RELEASES in tests/interpreters.py.
 * 3. Run `scripts/install-interpreters` and `scripts/test --whole-matrix`.
 * 4. Where CPython's behaviour has changed, add a field here. Only cpython/layout.c compares version numbers.
 */
#pragma once

#include <stdint.h>

/* How Python frames are tied to the C frames of the eval loop that run them. */
enum eval_style {
    EVAL_UNMARKED,      /* one eval call for each frame, with no marker on the C stack */
    EVAL_CFRAME_LIST,   /* the same, and each call has a cframe that does not name its frame */
    EVAL_CFRAME_SERIES, /* one call runs a series of frames, and its cframe points to the newest */
    EVAL_SHIM_SERIES,   /* one call runs a series, which ends in a shim frame on the C stack */
};

enum line_format {
    LINES_LNOTAB_UNSIGNED,
    LINES_LNOTAB,
    LINES_RANGES,
    LINES_LOCATIONS,
};

enum dict_style {
    DICT_TABLE,   /* entries hang from the dict itself */
    DICT_SPARSE,  /* entries fill a keys object */
    DICT_COMPACT, /* a keys object holds indices, then entries in order */
    DICT_KINDED,  /* the same, with shorter entries where all keys are strings */
};

/* Where an instance keeps attributes that are not in a dict. */
enum values_style {
    VALUES_NONE,
    VALUES_POINTER, /* a pointer before the dict pointer */
    VALUES_TAGGED,  /* the dict pointer itself, with its low bit set */
    VALUES_INLINE,  /* after the object */
};

/* How a generator that waits in `await` or `yield from` is told from one at a plain `yield`. */
enum await_style {
    AWAIT_UNSUPPORTED,
    AWAIT_BY_OPCODE, /* its next instruction is await_opcode */
    AWAIT_BY_RESUME, /* the argument of its next instruction says so */
    AWAIT_BY_STATE,  /* its state lies between state_yielded and state_running */
};

struct layout {
    int32_t version; /* as PY_VERSION_HEX */
    int32_t free_threaded;
    int32_t eval_style, line_format, dict_style, values_style;

    int32_t runtime_interpreters, runtime_gil, runtime_gil_holder, runtime_gc;
    int32_t interp_next, interp_threads, interp_gil, interp_gc, interp_modules;
    int32_t gil_size, gil_holder, gil_locked;
    int32_t gc_collecting;

    int32_t tstate_next, tstate_interp, tstate_pthread, tstate_tid, tstate_attached;
    int32_t tstate_frame, tstate_cframe, tstate_root_cframe;
    int32_t tstate_datastack_chunk, tstate_datastack_top, tstate_datastack_limit;
    int32_t cframe_previous, cframe_frame; /* either may be at 0: see eval_style */

    int32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_executing, frame_bytecode_copy;
    int32_t frame_generator; /* only where a throw() can leave a generator's frame without a link to its caller */
    int32_t frame_shims;     /* whether each eval call puts a shim under its first frame */
    int32_t frame_object, frame_line; /* from a frame to its object, where they are two; and f_lineno in the object */
    int32_t executing_value;          /* of the byte at frame_executing, while an eval call runs the frame */
    /* Or else the instruction at which a generator stands while it waits in `yield from` or `await`. */
    int32_t parked_opcode, parked_opcode_quick, parked_argument_bits;

    int32_t code_name, code_file, code_lines, code_first_line, code_version;
    int32_t code_bytecode, code_first_traceable, code_bytecode_copies, code_variable_slots, code_stack_slots;

    /* An executor is a trace that the JIT has compiled: the one that a thread is in, or else those that code has. */
    int32_t tstate_executor, code_executors;

    int32_t object_type, object_size;
    int32_t type_name, type_flags, type_basic_size, type_base, type_dict_offset, type_shared_keys;
    int32_t bytes_data;
    /* Without these, names are byte strings. string_kind_bit counts from string_state; compact and ascii follow it. */
    int32_t string_length, string_state, string_kind_bit, string_ascii_data, string_compact_data;
    int32_t dict_mask, dict_keys, dict_values, keys_count, keys_indices, values_items, managed_dict;

    int32_t object_body;                      /* the first field after the header: a float's value, a cell's content */
    int32_t integer_digits, integer_tag_bits; /* without tag bits, the count of digits carries the sign */
    int32_t wide_string_data;                 /* where names are byte strings */
    int32_t tuple_items, list_items, set_mask, set_table, set_entry_key;

    int32_t frame_globals, frame_locals, code_flags, code_argument_count, code_keyword_count;
    int32_t code_local_names, code_local_kinds, code_cell_names, code_free_names;

    int32_t generator_frame;              /* a pointer to a frame object, or else the frame itself */
    int32_t generator_state, frame_state; /* one of the two; its values rise in the order below */
    int32_t state_created, state_yielded, state_running;
    int32_t await_style, await_opcode, code_instructions;
    int32_t await_slot; /* of the awaited object, counted from the top of the value stack */
    /* A pointer to the top, or else a depth from the base, which without a pointer of its own is frame_locals. */
    int32_t frame_stack_top, frame_stack_depth, frame_stack_base;
    int32_t interp_size; /* only where asyncio's C tasks are on circular lists: see cpython/task_offsets.h */

    int32_t tstate_profile, tstate_trace; /* the C functions behind sys.setprofile() and sys.settrace() */
    int32_t tstate_tracing;               /* only in versions where those are the cheapest hooks */
    int32_t tstate_use_tracing;           /* or else it is the first member of the cframe */
    int32_t interp_evaluator;             /* only where replacing it leaves the eval loop as it is */
    int32_t type_methods;
    int32_t builtin_vectorcall;                                          /* only with sys.monitoring */
    int32_t runtime_main_interp, runtime_main_tstate, interp_finalizing; /* only in a free-threaded build */
    int32_t interp_tstates_made; /* only where a second thread state makes all classes and functions immortal */
};
