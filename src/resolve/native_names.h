/* What kind of code a native address is in, and its frames in the profile. Both are cached for each address. */
#pragma once

#include "profile/profile.h"
#include "resolve/compiled_names.h"
#include "unwind/address_space.h"

enum site_role {
    ROLE_LIBRARY,
    ROLE_GREENLET, /* a library like any other, but a stack may start in it */
    ROLE_LIBC,
    /* ctypes, libffi, the python launcher, access to thread-local variables, wrappers and support of compiled Python */
    ROLE_GLUE,
    ROLE_NUITKA, /* a compiled function, which mostly has a Python frame of its own */
    /* The rest lie in the interpreter. */
    ROLE_INTERPRETER,
    ROLE_BUILTIN, /* a function that Python code calls by name */
    ROLE_EVAL,
    ROLE_COLLECTOR,
    ROLE_GIL, /* an entry point that takes the GIL */
};

struct site_frames {
    const uint32_t *frames; /* outermost first */
    size_t count;
};

struct native_names {
    struct profile *profile;
    bool interpreter_lines; /* read the debug information of the interpreter and the C library too, and leave generated
                               C as it is */
    bool collector_idle;    /* true of the current stack; it spares searching the interpreter for the collector */
    int64_t taken_after;    /* a time before the current stack was copied, or 0 if that was just now */
    struct compiled_names compiled;
    struct arena notes;
    struct map interpreters; /* by module */
};

void native_names_deinit(struct native_names *names);

/* Call before any site in that module is asked about. */
void native_names_add_interpreter(struct native_names *names, struct module *module);

enum site_role native_names_role(struct native_names *names, struct site *site);
/* At least one frame. JIT code can change its name, so its frames are valid only until the next call. */
struct site_frames native_names_frames(struct native_names *names, struct site *site);

/* Whether the site's function may have linked a frame of Nuitka's, as far as the symbols tell. */
bool native_names_may_be_nuitka(struct native_names *names, struct site *site);
/* For the site at which a sample interrupted a thread. */
enum instruction_kind native_names_instruction(struct native_names *names, struct site *site);
