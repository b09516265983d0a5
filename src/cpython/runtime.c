#include "cpython/runtime.h"

#include <ctype.h>

#include "cpython/layout.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/map.h"

#define HEAD_GETTER "PyInterpreterState_Head"
#define KEEP_NAMES "link the program with -rdynamic, or do not strip it"

struct loaded_binary {
    struct binary *file;
    uint64_t bias;
    struct memory *memory;
};

static uint64_t address_of(const struct loaded_binary *loaded, const char *name)
{
    struct address_range range;
    return binary_symbol(loaded->file, name, &range) ? range.start + loaded->bias : 0;
}

/* Reads from the file first, because a library's code is mapped a moment before its data. */
static void read_constant(const struct loaded_binary *loaded, uint64_t address, void *buffer, size_t size)
{
    uint64_t start = address - loaded->bias;
    struct cpu_code held = binary_bytes(loaded->file, (struct address_range){start, start + size});
    if (held.size == size)
        memcpy(buffer, held.bytes, size);
    else if (!memory_read(loaded->memory, address, buffer, size))
        memset(buffer, 0, size);
}

/* Parses what follows "X.Y." in a string such as 3.8.10, 3.9.0rc1 or 2.7.15+ into the low half of a version. */
static bool parse_micro(const char *text, uint32_t *low)
{
    if (!isdigit((unsigned char)*text)) return false;
    char *end;
    unsigned long micro = strtoul(text, &end, 10), level = 0xf0;
    if (*end == 'a' || *end == 'b' || strncmp(end, "rc", 2) == 0) {
        level = *end == 'a' ? 0xa0 : *end == 'b' ? 0xb0 : 0xc0;
        level |= strtoul(end + (*end == 'r' ? 2 : 1), &end, 10) & 0xf;
    }
    *low = (uint32_t)(micro << 8 | level);
    return micro <= 0xff && (!*end || strcmp(end, "+") == 0);
}

/* A file that was rebuilt from memory has no sections, but an exported table shows which segment holds constants. */
static struct cpu_code constants_of(struct binary *file)
{
    struct address_range table, segment;
    bool is_code;
    if (!binary_constants(file).size && binary_export(file, "_Py_ctype_table", &table))
        for (size_t i = 0; binary_segment(file, i, &segment, &is_code); i++)
            if (range_holds(segment, table.start)) return binary_bytes(file, segment);
    return binary_constants(file);
}

/* Moves `data` past the next `prefix`, and copies the start of what follows into `rest`, as a string. */
static bool find_next(struct cpu_code *data, const char *prefix, char *rest, size_t rest_size)
{
    const uint8_t *match = data->size ? memmem(data->bytes, data->size, prefix, strlen(prefix)) : NULL;
    if (!match) return false;
    data->size -= (size_t)(match - data->bytes) + strlen(prefix);
    data->bytes = match + strlen(prefix);
    snprintf(rest, rest_size, "%.*s", (int)MIN(rest_size - 1, data->size), (const char *)data->bytes);
    return true;
}

static bool holds_text(struct binary *file, const char *text)
{
    struct cpu_code data = constants_of(file);
    return data.size && memmem(data.bytes, data.size, text, strlen(text));
}

static uint32_t find_version_string(struct binary *file, unsigned major, unsigned minor)
{
    char prefix[16], rest[16];
    snprintf(prefix, sizeof prefix, "%u.%u.", major, minor);
    uint32_t low;
    for (struct cpu_code data = constants_of(file); find_next(&data, prefix, rest, sizeof rest);)
        if (parse_micro(rest, &low)) return major << 24 | minor << 16 | low;
    return 0;
}

/* Before Py_Version, the newest function in the C API names the release, and its version string must confirm it. */
static uint32_t infer_version(const struct loaded_binary *loaded)
{
    static const struct {
        const char *new_symbol;
        unsigned major, minor;
    } releases[] = {
        {"PyIter_Send", 3, 10},    {"PyCMethod_New", 3, 9},    {"PyConfig_Read", 3, 8},   {"PyContext_Type", 3, 7},
        {"PyAsyncGen_Type", 3, 6}, {"PyCoro_Type", 3, 5},      {"PyMem_RawMalloc", 3, 4}, {"PyUnicode_New", 3, 3},
        {"PyCapsule_New", 2, 7},   {"PyByteArray_Type", 2, 6},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(releases); i++)
        if (address_of(loaded, releases[i].new_symbol))
            return find_version_string(loaded->file, releases[i].major, releases[i].minor);
    return 0;
}

/* The tag in the names of cached bytecode files, such as cpython-311, names the release where no symbol does. */
static uint32_t find_tagged_version(struct binary *file)
{
    uint32_t found = 0;
    char rest[4], *end;
    for (struct cpu_code data = constants_of(file); find_next(&data, "cpython-3", rest, sizeof rest);) {
        unsigned minor = (unsigned)strtoul(rest, &end, 10);
        if (!isdigit((unsigned char)*rest) || *end || minor > 99) continue;
        uint32_t version = find_version_string(file, 3, minor);
        if (version && found && version != found) return 0;
        if (version) found = version;
    }
    return found;
}

static uint32_t find_version(const struct loaded_binary *loaded, const uint8_t *runtime_start)
{
    uint32_t published = layout_published_version(runtime_start);
    if (published) return published;
    uint64_t constant = address_of(loaded, "Py_Version"), version;
    if (!constant) {
        uint32_t inferred = infer_version(loaded);
        return inferred ? inferred : find_tagged_version(loaded->file);
    }
    read_constant(loaded, constant, &version, sizeof version);
    return (uint32_t)version;
}

static uint64_t find_runtime_struct(const struct loaded_binary *loaded)
{
    struct address_range section;
    if (binary_section(loaded->file, ".PyRuntime", &section)) return section.start + loaded->bias;
    return address_of(loaded, "_PyRuntime");
}

/* Before _PyRuntime the list's head is a static, whose name stripping removes. Its getter still points to it. */
static void locate_globals(struct runtime *runtime, const struct loaded_binary *loaded)
{
    struct address_range getter;
    if (!binary_symbol(loaded->file, HEAD_GETTER, &getter)) return;
    uint64_t head = cpu_getter_global(binary_bytes(loaded->file, getter));
    runtime->interpreters = head ? head + loaded->bias : address_of(loaded, "interp_head");
    runtime->gil_holder = address_of(loaded, "_PyThreadState_Current");
    runtime->gc_collecting = address_of(loaded, "collecting");
}

/* The global that the function at `start` returns, if it does nothing else; or 0. */
static uint64_t returned_global(struct binary *file, uint64_t start)
{
    enum {
        LONGEST_GETTER = 24
    };
    struct cpu_code code = binary_bytes(file, (struct address_range){start, start + LONGEST_GETTER});
    struct cpu_instruction instruction;
    uint64_t structure = 0, member = 0; /* position-independent code takes the structure's address first */
    for (uint64_t at = start; cpu_decode(code, at, &instruction); at += instruction.size) {
        if (instruction.operation == CPU_CALL || instruction.operation == CPU_JUMP || instruction.target) break;
        if (instruction.operation == CPU_RETURN) {
            uint64_t global = cpu_getter_global((struct cpu_code){code.bytes, at - start, start});
            return global ? global : member;
        }
        member = structure && instruction.operation == CPU_LOAD ? structure + (uint64_t)instruction.offset : 0;
        structure = instruction.reference;
    }
    return 0;
}

/*
 * From 3.7 to 3.9 a stripped program keeps no name for _PyRuntime. But three functions of the C API only return one of
 * its members: the newest interpreter, the main one beside it, and the holder of the GIL. 0 unless just one address
 * fits.
 */
static uint64_t find_runtime_by_getters(const struct layout *layout, const struct loaded_binary *loaded)
{
    enum {
        MOST_FUNCTIONS = 1 << 22
    };
    if (!layout->runtime_gil_holder) return 0;
    CLEANUP(map_deinit) struct map is_returned = {0};
    VEC(uint64_t) globals = {0};
    uint64_t start;
    for (size_t i = 0; i < MOST_FUNCTIONS && binary_unwind_record_start(loaded->file, i, &start); i++) {
        uint64_t global = returned_global(loaded->file, start);
        if (!global || map_get(&is_returned, global)) continue;
        map_put(&is_returned, global, true);
        VEC_PUSH(&globals, global);
    }
    uint64_t found = 0;
    size_t count = 0;
    VEC_EACH (head, &globals) {
        uint64_t base = *head - (uint64_t)layout->runtime_interpreters;
        if (!map_get(&is_returned, *head + sizeof(uint64_t)) ||
            !map_get(&is_returned, base + (uint64_t)layout->runtime_gil_holder))
            continue;
        found = base + loaded->bias;
        count++;
    }
    VEC_FREE(&globals);
    return count == 1 ? found : 0;
}

static void locate_members(struct runtime *runtime, uint64_t base)
{
    const struct layout *layout = &runtime->layout;
    runtime->interpreters = base + (uint64_t)layout->runtime_interpreters;
    if (layout->runtime_gil) runtime->gil = base + (uint64_t)layout->runtime_gil;
    if (layout->runtime_gil_holder) runtime->gil_holder = base + (uint64_t)layout->runtime_gil_holder;
    if (layout->runtime_gc) runtime->gc_collecting = base + (uint64_t)(layout->runtime_gc + layout->gc_collecting);
}

/* Only a build with Py_TRACE_REFS has this function, and the heading that it prints. */
static bool traces_references(const struct loaded_binary *loaded)
{
    return address_of(loaded, "_Py_PrintReferences") ||
           (!address_of(loaded, HEAD_GETTER) && holds_text(loaded->file, "Remaining object addresses:"));
}

static bool describe(struct runtime *runtime, const struct loaded_binary *loaded, struct error *error)
{
    uint8_t start[LAYOUT_DEBUG_OFFSETS_SIZE] = {0};
    uint64_t base = find_runtime_struct(loaded);
    if (base) read_constant(loaded, base, start, sizeof start);
    uint32_t version = find_version(loaded, start);
    if (!version)
        return error_set(error, "cannot tell which version of CPython this is, and a guess could mislead; " KEEP_NAMES);

    *runtime = (struct runtime){0};
    if (!layout_pick(&runtime->layout, version, start, error) || !layout_confirm(&runtime->layout, error)) return false;
    if (!layout_published_version(start) && traces_references(loaded))
        return error_set(error, "this CPython was built with Py_TRACE_REFS, which changes every object; use a "
                                "release build");
    if (!base) base = find_runtime_by_getters(&runtime->layout, loaded);
    if (!runtime->layout.runtime_interpreters)
        locate_globals(runtime, loaded);
    else if (base)
        locate_members(runtime, base);
    return runtime->interpreters ||
           error_set(error, "no symbol leads to this CPython's list of interpreters; " KEEP_NAMES);
}

/* Few programs but CPython import ctermid, so most are ruled out without a search of their constants. */
static bool is_stripped_interpreter(struct binary *file)
{
    struct address_range unused;
    bool is_static_c = !binary_section(file, ".interp", &unused) && !binary_section(file, ".gopclntab", &unused);
    return (is_static_c || binary_links_to(file, "ctermid")) && !binary_section(file, ".symtab", &unused) &&
           holds_text(file, "XXX lineno: %d, opcode: %d");
}

enum runtime_search runtime_find(struct runtime *runtime, struct binary *file, uint64_t bias, bool hidden_too,
                                 struct memory *memory, struct error *error)
{
    struct address_range unused;
    if (!binary_export(file, HEAD_GETTER, &unused) && !binary_section(file, ".PyRuntime", &unused) &&
        !(hidden_too && (binary_symbol(file, HEAD_GETTER, &unused) || is_stripped_interpreter(file))))
        return RUNTIME_ABSENT;
    return describe(runtime, &(struct loaded_binary){file, bias, memory}, error) ? RUNTIME_FOUND : RUNTIME_REFUSED;
}

struct process_memory {
    struct memory memory;
    process_id pid;
};

static bool read_process(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    return remote_read(((struct process_memory *)memory)->pid, address, buffer, size) == size;
}

enum runtime_search runtime_find_live(struct runtime *runtime, struct binary *file, uint64_t bias, bool hidden_too,
                                      process_id pid, struct error *error)
{
    struct process_memory process = {{read_process}, pid};
    return runtime_find(runtime, file, bias, hidden_too, &process.memory, error);
}
