#include "tools/valgrind_host/names.h"

#include <string.h>

#include "binary/binary.h"
#include "binary/function_start.h"
#include "binary/module_names.h"
#include "cpython/code.h"
#include "cpython/runtime.h"
#include "util/alloc.h"
#include "util/text.h"

/* The labels that hidden functions share. */
enum {
    LABEL_INTERPRETER = 1,
    LABEL_OTHER,
};

void names_init(struct names *names, const struct emulation_options *options)
{
    *names = (struct names){.options = options, .modules = module_set_create(), .sources.copies_late = true};
    profile_init(&names->frames);
    stack_builder_init(&names->builder, &names->frames, options->native);
    VEC_PUSH(&names->labels, (struct labelled){.marker = MARKER_INTERPRETER});
    VEC_PUSH(&names->labels, (struct labelled){.marker = MARKER_NATIVE_THREAD});
}

void names_deinit(struct names *names)
{
    stack_builder_deinit(&names->builder);
    sources_deinit(&names->sources);
    profile_deinit(&names->frames);
    module_set_destroy(names->modules);
    map_deinit(&names->searched);
    map_deinit(&names->labels_by_start);
    VEC_FREE(&names->labels);
}

void names_view_deinit(struct names_view *view)
{
    address_space_destroy(view->space);
    maps_deinit(&view->maps);
}

static struct site *site_at(struct names *names, struct names_view *view, uint64_t address, bool remapped)
{
    bool is_new = !view->space;
    if (is_new) view->space = address_space_create(names->modules, view->pid);
    if ((is_new || remapped) && maps_read(&view->maps, view->pid)) address_space_update(view->space, &view->maps);
    return address_space_site(view->space, address);
}

static bool find_runtime(struct names *names, pid_t pid, const struct site *site, uint64_t address,
                         struct tool_runtime *found)
{
    struct binary *file = module_file(site->module);
    uint64_t bias = address - site->address;
    struct error error;
    enum runtime_search search =
        file ? runtime_find_live(&found->runtime, file, bias, true, pid, &error) : RUNTIME_ABSENT;
    if (search == RUNTIME_REFUSED) error_set(&names->refusal, "%s: %s", module_path(site->module), error.message);
    if (search != RUNTIME_FOUND) return false;
    struct address_range secret;
    if (names->fixes_hashes && binary_export(file, "_Py_HashSecret", &secret)) found->hash_secret = secret.start + bias;
    return true;
}

static bool holds_interpreter(struct names *names, pid_t pid, const struct site *site, uint64_t address)
{
    enum {
        ABSENT = 1,
        FOUND
    };
    uint64_t key = (uintptr_t)site->module;
    if (map_get(&names->searched, key)) return map_get(&names->searched, key) == FOUND;
    struct tool_runtime found = {0};
    bool is_found = find_runtime(names, pid, site, address, &found);
    map_put(&names->searched, key, is_found ? FOUND : ABSENT);
    names->found_interpreter |= is_found;
    names->may_have_jit |= is_found && (found.runtime.layout.tstate_executor || found.runtime.layout.code_executors);
    if (is_found) native_names_add_interpreter(&names->builder.native, site->module);
    return is_found;
}

struct tool_runtime names_runtime(struct names *names, struct names_view *view, uint64_t address)
{
    struct tool_runtime found = {0};
    const struct site *site = site_at(names, view, address, false);
    return site && find_runtime(names, view->pid, site, address, &found) ? found : (struct tool_runtime){0};
}

static uint32_t label_of(struct names *names, struct site *start, enum site_role role)
{
    if (!map_get(&names->labels_by_start, (uintptr_t)start)) {
        VEC_PUSH(&names->labels, (struct labelled){.start = start, .role = role});
        map_put(&names->labels_by_start, (uintptr_t)start, names->labels.count);
    }
    return (uint32_t)map_get(&names->labels_by_start, (uintptr_t)start);
}

static bool is_shown(enum native_mode mode, enum site_role role)
{
    return mode == NATIVE_ALL || role == ROLE_COLLECTOR ||
           (mode == NATIVE_DEFAULT && (role <= ROLE_LIBC || role == ROLE_BUILTIN));
}

static bool is_pthread_create(const struct site *start)
{
    AUTO_FREE char *name = module_linked_name(start->module, start->address);
    return name && strcmp(name, "pthread_create") == 0;
}

static void describe(struct names *names, struct site *start, struct tool_function *function)
{
    enum site_role role = native_names_role(&names->builder.native, start);
    if (role == ROLE_EVAL) function->flags |= FUNCTION_EVAL;
    if (role == ROLE_GREENLET) function->flags |= FUNCTION_SWITCHER;
    if (role == ROLE_LIBC) function->flags |= FUNCTION_LIBC;
    if (role == ROLE_LIBC && is_pthread_create(start)) function->flags |= FUNCTION_PTHREAD_CREATE;
    if (is_shown(names->options->native, role)) {
        function->flags |= FUNCTION_SHOWN;
        function->label = label_of(names, start, role);
    } else if (role >= ROLE_GLUE) {
        function->label = LABEL_INTERPRETER;
    }
}

struct tool_function names_function(struct names *names, struct names_view *view,
                                    const struct tool_function_question *question)
{
    uint64_t address = question->address;
    struct tool_function function = {.start = address, .end = address + 1, .label = LABEL_OTHER};
    struct site *site = site_at(names, view, address, question->remapped);
    if (!site) return function;
    if (holds_interpreter(names, view->pid, site, address)) function.flags = FUNCTION_IN_PYTHON;

    struct binary *file = module_file(site->module);
    uint64_t bias = address - site->address, entry = address;
    struct address_range part = {site->address, site->address + 1};
    if (!file) { /* generated code has no function boundaries, so the whole mapping counts as one */
        names->met_generated_code = true;
        const struct mapping *mapping = maps_find(&view->maps, address);
        part = (struct address_range){mapping->start - bias, mapping->end - bias};
        entry = mapping->start;
    } else if (binary_stub_table_at(file, site->address, &part)) {
        function.flags |= FUNCTION_STUB;
    } else if (module_part(site->module, site->address, &part)) {
        entry = module_function_start(site->module, site->address) + bias;
        if (entry == part.start + bias) function.flags |= FUNCTION_ENTRY;
    }
    function.start = part.start + bias;
    function.end = part.end + bias;
    struct site *start = address_space_site(view->space, entry);
    if (!(function.flags & FUNCTION_STUB)) describe(names, start ? start : site, &function);
    return function;
}

static const char *last_part(const char *qualified)
{
    const char *dot = strrchr(qualified, '.');
    return dot ? dot + 1 : qualified;
}

/* --only matches a method as `method` or as `Class.method`, although only newer interpreters know the class. */
static bool is_chosen(const struct names *names, const char *name, bool is_qualified)
{
    const char *only = names->options->only;
    if (!only) return false;
    AUTO_FREE char *ending = alloc_printf(".%s", only);
    return strcmp(name, is_qualified ? only : last_part(only)) == 0 || text_ends_with(name, ending);
}

/* PyInstaller runs code of its own in __main__: files before the script, and strings after it. */
static bool may_be_script(struct names_view *view, const struct frame *frame)
{
    static const char *const preludes[] = {"pyiboot0", "pyi_rth_", NULL};
    bool is_prelude = text_starts_with_any(text_base_name(frame->file), preludes);
    view->is_frozen |= is_prelude;
    return strcmp(frame->name, "<module>") == 0 && !is_prelude &&
           !(view->is_frozen && strcmp(frame->file, "<string>") == 0);
}

bool names_code(struct names *names, struct names_view *view, const struct record *question, struct tool_code *answer)
{
    const struct code_header *header = (const struct code_header *)(question->body + 1);
    size_t fixed = sizeof *question->body + sizeof *header;
    if (question->size < fixed ||
        question->size != fixed + (uint64_t)header->name_size + header->file_size + header->lines_size)
        return false;
    python_names_add(&names->builder.python, question);
    /* An entry of this kind holds a line number, not an instruction. */
    struct snapshot_entry first_line = {question->body[0], header->first_line, ENTRY_COMPILED_FRAME};
    if (!names_line(names, view->pid, &first_line, &answer->frame)) return false;
    const struct frame *frame = &names->frames.frames.items[answer->frame];
    bool is_qualified = header->line_format == LINES_LOCATIONS; /* 3.11 brought both this format and qualified names */
    answer->flags = (may_be_script(view, frame) ? CODE_SCRIPT : 0) |
                    (is_chosen(names, frame->name, is_qualified) ? CODE_CHOSEN : 0);
    names->ignored_class |= answer->flags & CODE_CHOSEN && !is_qualified && strchr(names->options->only, '.');
    return true;
}

bool names_line(struct names *names, pid_t pid, const struct snapshot_entry *question, uint32_t *answer)
{
    return python_names_frame(&names->builder.python, pid, question, answer);
}

const struct labelled *names_labelled(const struct names *names, uint32_t label)
{
    return label && label <= names->labels.count ? &names->labels.items[label - 1] : NULL;
}

struct frame names_native_frame(struct names *names, const struct labelled *function)
{
    /* The label covers a whole mapping, so no name that a JIT compiler has published would be true of it. */
    if (function->start && !module_file(function->start->module))
        return (struct frame){.name = "[anonymous code]", .file = "", .library = "", .kind = FRAME_NATIVE};
    uint32_t id = function->start ? native_names_frames(&names->builder.native, function->start).frames[0]
                                  : markers_frame(&names->builder.markers, function->marker);
    struct frame frame = names->frames.frames.items[id];
    if (frame.first_line) frame.line = frame.first_line;
    return frame;
}
