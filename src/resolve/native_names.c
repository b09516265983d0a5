#include "resolve/native_names.h"

#include <inttypes.h>
#include <string.h>

#include "binary/function_start.h"
#include "binary/module_names.h"
#include "util/alloc.h"
#include "util/text.h"

enum {
    MOST_COLLECTORS = 4
};

struct interpreter {
    uint64_t eval;
    uint64_t collectors[MOST_COLLECTORS];
    size_t collector_count;
    bool collectors_sought;
    bool embedded; /* linked into a program that has functions of its own */
};

struct site_note {
    enum site_role role;
    bool checked_for_collector, is_compiled, is_jit, has_instruction;
    bool checked_for_nuitka, may_be_nuitka;
    enum instruction_kind instruction;
    const char *published; /* its name in the perf map */
    struct site_frames named;
};

void native_names_deinit(struct native_names *names)
{
    compiled_names_deinit(&names->compiled);
    arena_deinit(&names->notes);
    map_deinit(&names->interpreters);
}

void native_names_add_interpreter(struct native_names *names, struct module *module)
{
    struct binary *file = module_file(module);
    if (!file || map_get(&names->interpreters, (uintptr_t)module)) return;
    struct interpreter *interpreter = arena_alloc(&names->notes, sizeof *interpreter);
    struct address_range eval;
    /* Where both exist, the second only forwards to the first. */
    if (binary_symbol(file, "_PyEval_EvalFrameDefault", &eval) || binary_symbol(file, "PyEval_EvalFrameEx", &eval))
        interpreter->eval = eval.start;
    static const char *const own_files[] = {"python", "libpython", NULL};
    interpreter->embedded = !text_starts_with_any(text_base_name(module_path(module)), own_files);
    map_put_pointer(&names->interpreters, (uintptr_t)module, interpreter);
}

static bool is_builtin(const char *symbol)
{
    static const char *const builtins[] = {
        "builtin_", "list_sort", "listsort", "time_",    "os_",       "posix_",         "sys_",
        "select_",  "sock_",     "math_",    "zlib_",    "marshal_",  "_sre_",          "_io_",
        "_socket_", "_thread_",  "_pickle_", "_struct_", "_hashlib_", "lock_PyThread_", NULL};
    /* These only run other Python code, or are helpers that share a prefix. */
    static const char *const excluded[] = {"builtin_exec", "builtin_eval", "builtin___",
                                           "builtin_next", "sys_audit",    "sys_trace",
                                           "sys_profile",  "time_alloc",   NULL};
    return text_starts_with_any(symbol, builtins) && !text_starts_with_any(symbol, excluded);
}

static enum site_role role_in_interpreter(const struct interpreter *interpreter, const struct site *site)
{
    static const char *const gil_takers[] = {"PyEval_RestoreThread", "PyEval_AcquireThread", "PyEval_AcquireLock",
                                             NULL};
    /* CPython gives all its global names these prefixes. Nothing tells whether a static function is CPython's. */
    static const char *const reserved[] = {"Py", "_Py", NULL};
    if (module_function_start(site->module, site->address) == interpreter->eval) return ROLE_EVAL;
    const char *symbol = module_symbol(site->module, site->address);
    if (symbol && interpreter->embedded && !text_starts_with_any(symbol, reserved) &&
        module_symbol_is_global(site->module, site->address))
        return ROLE_LIBRARY;
    if (symbol && text_starts_with_any(symbol, gil_takers)) return ROLE_GIL;
    return symbol && is_builtin(symbol) ? ROLE_BUILTIN : ROLE_INTERPRETER;
}

static bool is_thread_local_access(const struct site *site)
{
    const char *symbol = module_symbol(site->module, site->address);
    return symbol && strcmp(symbol, "__tls_get_addr") == 0;
}

static enum site_role role_in_library(const struct site *site)
{
    static const char *const libc[] = {"libc.so", "libc-", "libpthread", "ld-musl", NULL};
    static const char *const glue[] = {"_ctypes.", "libffi.", "libffi-", "_cffi_backend.", "python2", "python3", NULL};
    const char *name = text_base_name(module_path(site->module));
    if (text_starts_with(name, "ld-linux") && is_thread_local_access(site)) return ROLE_GLUE;
    if (text_starts_with(name, "_greenlet.") || text_starts_with(name, "greenlet.")) return ROLE_GREENLET;
    if (text_starts_with_any(name, libc)) return ROLE_LIBC;
    return text_starts_with_any(name, glue) || strcmp(name, "python") == 0 ? ROLE_GLUE : ROLE_LIBRARY;
}

static void note_compiled(struct native_names *names, struct site *site, struct site_note *note)
{
    enum compiled_site compiled = compiled_names_classify(&names->compiled, site);
    if (compiled == SITE_SUPPORT && note->role == ROLE_LIBRARY) note->role = ROLE_GLUE;
    if (compiled == SITE_FUNCTION) note->role = ROLE_LIBRARY;
    if (compiled == SITE_NUITKA_FUNCTION) note->role = ROLE_NUITKA;
    note->is_compiled = compiled == SITE_NUITKA_FUNCTION || (compiled == SITE_FUNCTION && !names->interpreter_lines);
}

/* Looked up each time: a JIT compiler names its code late, and reuses memory. `py::` names repeat Python frames. */
static struct site_note *note_of_jit_code(struct native_names *names, struct site *site)
{
    const char *published = module_jit_name(site->module, site->address, names->taken_after);
    if (!site->note) site->note = arena_alloc(&names->notes, sizeof(struct site_note));
    struct site_note *note = site->note;
    if (published != note->published) *note = (struct site_note){.published = published};
    note->is_jit = true;
    note->role = published && text_starts_with(published, "py::") ? ROLE_GLUE : role_in_library(site);
    return note;
}

static struct site_note *note_of(struct native_names *names, struct site *site)
{
    if (site->note && !((struct site_note *)site->note)->is_jit) return site->note;
    if (!module_file(site->module)) return note_of_jit_code(names, site);
    struct site_note *note = arena_alloc(&names->notes, sizeof *note);
    const struct interpreter *interpreter = map_get_pointer(&names->interpreters, (uintptr_t)site->module);
    note->role = interpreter ? role_in_interpreter(interpreter, site) : role_in_library(site);
    if (note->role == ROLE_LIBRARY || (note->role == ROLE_INTERPRETER && interpreter && interpreter->embedded))
        note_compiled(names, site, note);
    site->note = note;
    return note;
}

/* The collector's name changes between versions and is lost to stripping. Its debug message is not. */
static bool is_collector(struct interpreter *interpreter, const struct site *site)
{
    if (!EXCHANGE(interpreter->collectors_sought, true))
        interpreter->collector_count =
            module_functions_using(site->module, "gc: collecting generation", interpreter->collectors, MOST_COLLECTORS);
    uint64_t start = module_function_start(site->module, site->address);
    for (size_t i = 0; i < interpreter->collector_count; i++)
        if (start == interpreter->collectors[i]) return true;
    return false;
}

enum site_role native_names_role(struct native_names *names, struct site *site)
{
    struct site_note *note = note_of(names, site);
    if (note->role == ROLE_INTERPRETER && !names->collector_idle && !EXCHANGE(note->checked_for_collector, true) &&
        is_collector(map_get_pointer(&names->interpreters, (uintptr_t)site->module), site))
        note->role = ROLE_COLLECTOR;
    return note->role;
}

static uint32_t nameless_frame(struct profile *profile, const struct site *site)
{
    const char *library = text_base_name(module_path(site->module));
    /* Without a file, nothing tells where one function ends and the next begins. */
    AUTO_FREE char *name = module_file(site->module) ? alloc_printf("%s+0x%" PRIx64, library,
                                                                    module_function_start(site->module, site->address))
                                                     : alloc_string(*library ? library : "[anonymous code]");
    return profile_frame(profile, &(struct frame){.name = name, .kind = FRAME_NATIVE});
}

static uint32_t named_frame(struct profile *profile, const struct site *site, const struct native_function *function)
{
    return profile_frame(profile, &(struct frame){.name = function->name,
                                                  .file = function->file,
                                                  .short_file = function->file ? text_base_name(function->file) : NULL,
                                                  .library = module_path(site->module),
                                                  .line = function->line,
                                                  .first_line = function->first_line,
                                                  .kind = FRAME_NATIVE});
}

static uint32_t nuitka_frame(struct profile *profile, const struct native_function *function)
{
    return profile_frame(profile, &(struct frame){.name = function->name,
                                                  .file = function->file,
                                                  .short_file = function->file,
                                                  .kind = FRAME_PYTHON});
}

static size_t list_functions(struct native_names *names, struct site *site, const struct site_note *note,
                             struct native_function functions[MODULE_MOST_INLINED])
{
    /* The C library's debug information takes longer to unpack than a whole dump does. */
    bool by_symbol = (note->role == ROLE_BUILTIN || note->role == ROLE_LIBC) && !names->interpreter_lines;
    functions[0] =
        (struct native_function){.name = by_symbol ? module_symbol(site->module, site->address) : note->published};
    if (functions[0].name) return 1;
    size_t count = module_functions(site->module, site->address, functions, MODULE_MOST_INLINED);
    return count && note->is_compiled ? compiled_names_rewrite(&names->compiled, names->profile, site, functions, count)
                                      : count;
}

struct site_frames native_names_frames(struct native_names *names, struct site *site)
{
    struct site_note *note = note_of(names, site);
    if (note->named.count) return note->named;

    struct native_function functions[MODULE_MOST_INLINED];
    size_t count = list_functions(names, site, note, functions);
    uint32_t *frames = arena_alloc(&names->notes, (count ? count : 1) * sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = note->role == ROLE_NUITKA ? nuitka_frame(names->profile, &functions[i])
                                              : named_frame(names->profile, site, &functions[i]);
    if (!count) frames[count++] = nameless_frame(names->profile, site);
    note->named = (struct site_frames){frames, count};
    return note->named;
}

bool native_names_may_be_nuitka(struct native_names *names, struct site *site)
{
    struct site_note *note = note_of(names, site);
    if (EXCHANGE(note->checked_for_nuitka, true)) return note->may_be_nuitka;
    const char *symbol = module_symbol(site->module, site->address);
    note->may_be_nuitka = note->role == ROLE_NUITKA || ((!symbol || strstr(symbol, "Nuitka")) &&
                                                        compiled_names_is_nuitka(&names->compiled, site->module));
    return note->may_be_nuitka;
}

enum instruction_kind native_names_instruction(struct native_names *names, struct site *site)
{
    struct site_note *note = note_of(names, site);
    /* JIT code without a name can be replaced unnoticed, so it is decoded each time. */
    if (!EXCHANGE(note->has_instruction, true) || (note->is_jit && !note->published))
        note->instruction = module_instruction_kind(site->module, site->address);
    return note->instruction;
}
