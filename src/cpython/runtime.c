#include "cpython/runtime.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cpython/layout.h"
#include "os/remote.h"
#include "util/alloc.h"

#define HEAD_GETTER "PyInterpreterState_Head"

struct binary {
    struct elf_file *file;
    uint64_t bias;
    struct memory *memory;
};

static uint64_t address_of(const struct binary *binary, const char *name)
{
    struct address_range range;
    return elf_file_symbol(binary->file, name, &range) ? range.start + binary->bias : 0;
}

/* The file comes first because a library's code is mapped a moment before its data. */
static void read_constant(const struct binary *binary, uint64_t address, void *buffer, size_t size)
{
    uint64_t start = address - binary->bias;
    struct cpu_code held = elf_file_bytes(binary->file, (struct address_range){start, start + size});
    if (held.size == size)
        memcpy(buffer, held.bytes, size);
    else if (!memory_read(binary->memory, address, buffer, size))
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
static struct cpu_code constants_of(struct elf_file *file)
{
    struct address_range range;
    bool found = elf_file_section(file, ".rodata", &range) || (elf_file_export(file, "_Py_ctype_table", &range) &&
                                                               elf_file_segment_range(file, range.start, &range));
    return found ? elf_file_bytes(file, range) : (struct cpu_code){0};
}

static uint32_t find_version_string(struct elf_file *file, unsigned major, unsigned minor)
{
    struct cpu_code data = constants_of(file);
    char prefix[16];
    size_t length = (size_t)snprintf(prefix, sizeof prefix, "%u.%u.", major, minor);
    for (size_t at = 0; at < data.size;) {
        const uint8_t *match = memmem(data.bytes + at, data.size - at, prefix, length);
        if (!match) break;
        at = (size_t)(match - data.bytes) + length;
        char rest[16] = "";
        memcpy(rest, data.bytes + at, MIN(sizeof rest - 1, data.size - at));
        uint32_t low;
        if (parse_micro(rest, &low)) return major << 24 | minor << 16 | low;
    }
    return 0;
}

/* Before Py_Version, the newest function in the C API names the release, and its version string must confirm it. */
static uint32_t infer_version(const struct binary *binary)
{
    static const struct {
        const char *newcomer;
        unsigned major, minor;
    } releases[] = {
        {"PyIter_Send", 3, 10},    {"PyCMethod_New", 3, 9},    {"PyConfig_Read", 3, 8},   {"PyContext_Type", 3, 7},
        {"PyAsyncGen_Type", 3, 6}, {"PyCoro_Type", 3, 5},      {"PyMem_RawMalloc", 3, 4}, {"PyUnicode_New", 3, 3},
        {"PyCapsule_New", 2, 7},   {"PyByteArray_Type", 2, 6},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(releases); i++)
        if (address_of(binary, releases[i].newcomer))
            return find_version_string(binary->file, releases[i].major, releases[i].minor);
    return 0;
}

static uint32_t find_version(const struct binary *binary, const uint8_t *runtime_start)
{
    uint32_t published = layout_published_version(runtime_start);
    if (published) return published;
    uint64_t constant = address_of(binary, "Py_Version"), version;
    if (!constant) return infer_version(binary);
    read_constant(binary, constant, &version, sizeof version);
    return (uint32_t)version;
}

static uint64_t find_runtime_struct(const struct binary *binary)
{
    struct address_range section;
    if (elf_file_section(binary->file, ".PyRuntime", &section)) return section.start + binary->bias;
    return address_of(binary, "_PyRuntime");
}

/* Before _PyRuntime the list's head is a static, whose name stripping removes. Its getter still points to it. */
static void locate_globals(struct runtime *runtime, const struct binary *binary)
{
    struct address_range getter;
    if (!elf_file_symbol(binary->file, HEAD_GETTER, &getter)) return;
    uint64_t head = cpu_getter_global(elf_file_bytes(binary->file, getter));
    runtime->interpreters = head ? head + binary->bias : address_of(binary, "interp_head");
    runtime->gil_holder = address_of(binary, "_PyThreadState_Current");
    runtime->gc_collecting = address_of(binary, "collecting");
}

static void locate_members(struct runtime *runtime, uint64_t base)
{
    const struct layout *layout = &runtime->layout;
    runtime->interpreters = base + (uint64_t)layout->runtime_interpreters;
    if (layout->runtime_gil) runtime->gil = base + (uint64_t)layout->runtime_gil;
    if (layout->runtime_gil_holder) runtime->gil_holder = base + (uint64_t)layout->runtime_gil_holder;
    if (layout->runtime_gc) runtime->gc_collecting = base + (uint64_t)(layout->runtime_gc + layout->gc_collecting);
}

static bool describe(struct runtime *runtime, const struct binary *binary, struct error *error)
{
    uint8_t start[LAYOUT_DEBUG_OFFSETS_SIZE] = {0};
    uint64_t base = find_runtime_struct(binary);
    if (base) read_constant(binary, base, start, sizeof start);
    uint32_t version = find_version(binary, start);
    if (!version) return error_set(error, "cannot tell which version of CPython this is, and a guess could mislead");

    *runtime = (struct runtime){0};
    if (!layout_pick(&runtime->layout, version, start, error)) return false;
    struct address_range unused;
    if (!layout_published_version(start) && elf_file_symbol(binary->file, "_Py_PrintReferences", &unused))
        return error_set(error, "this CPython was built with Py_TRACE_REFS, which changes every object; use a "
                                "release build");
    if (!runtime->layout.runtime_interpreters)
        locate_globals(runtime, binary);
    else if (base)
        locate_members(runtime, base);
    return runtime->interpreters ||
           error_set(error, "this CPython hides its list of interpreters; use a build that exports the C API");
}

enum runtime_search runtime_find(struct runtime *runtime, struct elf_file *file, uint64_t bias, bool hidden_too,
                                 struct memory *memory, struct error *error)
{
    struct address_range unused;
    if (!elf_file_export(file, HEAD_GETTER, &unused) && !elf_file_section(file, ".PyRuntime", &unused) &&
        !(hidden_too && elf_file_symbol(file, HEAD_GETTER, &unused)))
        return RUNTIME_ABSENT;
    return describe(runtime, &(struct binary){file, bias, memory}, error) ? RUNTIME_FOUND : RUNTIME_REFUSED;
}

struct process_memory {
    struct memory memory;
    pid_t pid;
};

static bool read_process(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    return remote_read(((struct process_memory *)memory)->pid, address, buffer, size) == size;
}

enum runtime_search runtime_find_live(struct runtime *runtime, struct elf_file *file, uint64_t bias, bool hidden_too,
                                      pid_t pid, struct error *error)
{
    struct process_memory process = {{read_process}, pid};
    return runtime_find(runtime, file, bias, hidden_too, &process.memory, error);
}
