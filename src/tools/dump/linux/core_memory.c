#include "tools/dump/linux/core_memory.h"

#include <string.h>
#include <sys/stat.h>

#include "util/macros.h"
#include "util/text.h"

enum {
    FIRST_PAGE = 4096
};

static size_t read_binary(struct core_memory *memory, uint64_t address, void *buffer, size_t size)
{
    const struct mapping *mapping = maps_find(&memory->core->files, address);
    uintptr_t number = mapping ? map_get(&memory->by_mapping, mapping->start) : 0;
    const struct core_binary *binary = number ? &memory->binaries.items[number - 1] : NULL;
    if (!binary || !binary->code) return 0;
    uint64_t start = address - binary->bias;
    struct cpu_code held =
        binary_bytes(binary->file, (struct address_range){start, start + MIN(size, mapping->end - address)});
    if (held.size) memcpy(buffer, held.bytes, held.size);
    return held.size;
}

static bool read_memory(struct memory *base, uint64_t address, void *buffer, size_t size)
{
    struct core_memory *memory = (struct core_memory *)base;
    for (size_t done = 0, got; done < size; done += got) {
        got = core_file_read(memory->core, address + done, (char *)buffer + done, size - done);
        if (!got) got = read_binary(memory, address + done, (char *)buffer + done, size - done);
        if (!got) return false;
    }
    return true;
}

/* Returns false for a mapping that does not begin a binary. */
static bool open_binary(const struct core_file *core, struct mapping mapping, struct core_binary *binary)
{
    uint8_t head[FIRST_PAGE];
    size_t size = mapping.offset ? 0 : core_file_read(core, mapping.start, head, sizeof head);
    if (size < SELFMAG || memcmp(head, ELFMAG, SELFMAG) != 0) return false;
    *binary = (struct core_binary){.path = mapping.path};
    struct stat status;
    if (stat(mapping.path, &status) != 0) {
        binary->problem = text_ends_with(mapping.path, " (deleted)") ? "was deleted while it ran" : "is missing";
        return true;
    }
    binary->inode = mapping.inode = status.st_ino;
    binary->file = binary_open(CORE_NO_PROCESS, &mapping);
    if (binary->file && binary_matches_head(binary->file, head, size)) return true;
    binary->problem = binary->file ? "has changed: its build id is another" : "cannot be read as a binary";
    binary_close(binary->file);
    binary->file = NULL;
    return true;
}

/* gcore has no segment for a mapping that it leaves out, and then only the binary tells what is code. */
static void complete(const struct core_file *core, struct mapping *mapping, struct core_binary *binary)
{
    const Elf64_Phdr *segment = core_file_segment(core, mapping->start);
    uint64_t bias;
    mapping->executable = !segment || segment->p_flags & PF_X;
    if (!binary->file) return;
    mapping->inode = binary->inode;
    mapping->executable = mapping->executable && binary_bias(binary->file, mapping, &bias);
    if (!mapping->executable || binary->code) return;
    binary->code = mapping;
    binary->bias = bias;
}

void core_memory_init(struct core_memory *memory, struct core_file *core)
{
    *memory = (struct core_memory){.memory.read = read_memory, .core = core};
    VEC_EACH (mapping, &core->files.mappings) {
        bool is_same_binary = memory->binaries.count && strcmp(VEC_LAST(&memory->binaries).path, mapping->path) == 0;
        struct core_binary binary;
        if (!is_same_binary) {
            if (!open_binary(core, *mapping, &binary)) continue;
            VEC_PUSH(&memory->binaries, binary);
        }
        complete(core, mapping, &VEC_LAST(&memory->binaries));
        map_put(&memory->by_mapping, mapping->start, memory->binaries.count);
    }
}

void core_memory_deinit(struct core_memory *memory)
{
    VEC_EACH (binary, &memory->binaries) binary_close(binary->file);
    VEC_FREE(&memory->binaries);
    map_deinit(&memory->by_mapping);
}
