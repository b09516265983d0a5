/* Answering the tool's questions about native functions, code objects and lines. */
#pragma once

#include "pyprof/tool.h"
#include "resolve/sources.h"
#include "resolve/stack_builder.h"
#include "util/error.h"

/* What to run under the Valgrind tool, and which part of it to measure. */
struct emulation_options {
    char *const *command;
    const char *mode;                  /* the name of one of the tool's modes */
    const char *const *tool_arguments; /* that mode's own options, ending with NULL; or NULL */
    const char *only;                  /* a Python function, or NULL */
    bool whole_process, lines;
    enum native_mode native;
};

/* The function that a label stands for. The tool knows native functions only by these numbers. */
struct labelled {
    struct site *start; /* NULL for a marker */
    enum marker marker;
    enum site_role role;
};

/* Shared by all programs. */
struct names {
    const struct emulation_options *options;
    bool fixes_hashes;
    struct profile frames; /* every frame that the tool has asked about, measured or not; it has no stacks */
    struct stack_builder builder;
    struct sources sources;
    struct module_set *modules;
    struct map searched;         /* whether each module holds an interpreter */
    VEC(struct labelled) labels; /* from label 1 on */
    struct map labels_by_start;

    bool found_interpreter;
    bool may_have_jit, met_generated_code; /* an interpreter's version has a JIT; code ran that is in no file */
    bool ignored_class;                    /* --only names a class, and the interpreter's names lack classes */
    struct error refusal;                  /* why an interpreter cannot be read; empty if none was refused */
};

/* What is known of one program. */
struct names_view {
    process_id pid;
    struct address_space *space;
    struct maps maps;
    bool is_frozen; /* by PyInstaller */
};

void names_init(struct names *names, const struct emulation_options *options);
void names_deinit(struct names *names);
void names_view_deinit(struct names_view *view);

/* The program must be waiting for the answer. */
struct tool_function names_function(struct names *names, struct names_view *view,
                                    const struct tool_function_question *question);
struct tool_runtime names_runtime(struct names *names, struct names_view *view, uint64_t address);
/* These return false if the question is damaged. */
bool names_code(struct names *names, struct names_view *view, const struct record *question, struct tool_code *answer);
bool names_line(struct names *names, process_id pid, const struct snapshot_entry *question, uint32_t *answer);

/* NULL if there is no such label. */
const struct labelled *names_labelled(const struct names *names, uint32_t label);
struct frame names_native_frame(struct names *names, const struct labelled *function);
