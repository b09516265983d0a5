#include "agent/heap/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent/heap/records.h"
#include "agent/readable.h"
#include "util/macros.h"

enum {
    MOST_MODULES = 2048,
    LONGEST_LINE = 2 * PATH_MAX
};

struct maps_line {
    struct record_mapping mapping;
    bool readable, executable;
    const char *path;
};

struct maps_file {
    long fd;
    char *next, *end;
};

/* The caller may have little stack, so buffers are static. */
static char text[LONGEST_LINE];
static struct module modules[MOST_MODULES];
static size_t count;

/* Uses raw system calls, which are not cancellation points. Returns NULL at the end of the file. */
static char *next_line(struct maps_file *file)
{
    char *newline;
    while (!(newline = memchr(file->next, '\n', (size_t)(file->end - file->next)))) {
        size_t kept = (size_t)(file->end - file->next);
        memmove(text, file->next, kept);
        long got = syscall(SYS_read, file->fd, text + kept, sizeof text - kept);
        if (got <= 0) return NULL;
        *file = (struct maps_file){file->fd, text, text + kept + got};
    }
    char *line = file->next;
    *newline = '\0';
    file->next = newline + 1;
    return line;
}

static struct maps_line parse_line(char *next)
{
    static const char deleted[] = " (deleted)";
    struct maps_line line = {.mapping.start = strtoull(next, &next, 16)};
    line.mapping.end = strtoull(next + 1, &next, 16);
    line.readable = next[1] == 'r';
    line.executable = next[3] == 'x';
    line.mapping.offset = strtoull(next + 5, &next, 16);
    unsigned major = (unsigned)strtoul(next, &next, 16), minor = (unsigned)strtoul(next + 1, &next, 16);
    line.mapping.device = makedev(major, minor);
    line.mapping.inode = strtoull(next, &next, 10);
    line.path = next += strspn(next, " ");
    size_t length = strlen(next);
    if (length >= sizeof deleted && strcmp(next + length - strlen(deleted), deleted) == 0)
        next[length - strlen(deleted)] = '\0';
    return line;
}

/* Also sets `head` to the mapping of the file's first page: the lowest, as several segments can map that page. */
static bool find_line(uint64_t address, struct maps_line *line, struct record_mapping *head)
{
    struct maps_file file = {syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), text, text};
    if (file.fd < 0) return false;
    *line = (struct maps_line){0};
    for (char *next; line->mapping.end <= address && (next = next_line(&file));) {
        struct record_mapping below = line->mapping;
        *line = parse_line(next);
        bool continues = below.inode == line->mapping.inode && !below.offset;
        if (line->readable && !line->mapping.offset && line->mapping.inode && !continues) *head = line->mapping;
    }
    syscall(SYS_close, file.fd);
    return line->executable && line->mapping.start <= address && address < line->mapping.end;
}

/* Empty unless an ELF file has been loaded at `head`, with `address` in its code. */
static struct loaded_file find_file(const struct record_mapping *head, uint64_t address)
{
    const struct loaded_file none = {0};
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)head->start;
    if (!elf || !readable_at(head->start) || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_phoff > UINT32_MAX ||
        elf->e_phoff + elf->e_phnum * sizeof(Elf64_Phdr) > head->end - head->start)
        return none;
    struct loaded_file file = {0, (const Elf64_Phdr *)(head->start + elf->e_phoff), elf->e_phnum};
    const Elf64_Phdr *first = loaded_segment(&file, PT_LOAD), *unwind = loaded_segment(&file, PT_GNU_EH_FRAME);
    if (!first || !unwind) return none;
    file.bias = head->start - (first->p_vaddr - first->p_offset);
    const Elf64_Phdr *code = loaded_segment_at(&file, address);
    return code && code->p_flags & PF_X && readable_at(file.bias + unwind->p_vaddr) ? file : none;
}

static uint32_t add_record(const struct maps_line *line)
{
    static struct {
        struct record_mapping mapping;
        char path[LONGEST_LINE];
    } record;
    size_t path_size = ROUND_UP(strlen(line->path) + 1, sizeof(uint64_t)), size = sizeof record.mapping + path_size;
    record.mapping = line->mapping;
    strncpy(record.path, line->path, path_size);
    return records_intern(HEAP_MODULE, &record, size, size);
}

struct module *modules_find(uint64_t address)
{
    for (struct module *module = modules; module < modules + count; module++)
        if (module->start <= address && address < module->end) return module;
    struct maps_line line;
    struct record_mapping head = {0};
    if (!find_line(address, &line, &head)) return NULL;
    bool has_head = head.inode == line.mapping.inode && head.device == line.mapping.device;
    struct module *module = &modules[count];
    *module = (struct module){
        .start = line.mapping.start,
        .end = line.mapping.end,
        .file = has_head ? find_file(&head, address) : (struct loaded_file){0},
        .id = add_record(&line),
        .is_transient = count == MOST_MODULES - 1 || strstr(line.path, "/gconv/"),
    };
    count += !module->is_transient;
    return module;
}

bool modules_overlap(uint64_t start, uint64_t end)
{
    for (const struct module *module = modules; module < modules + count; module++)
        if (module->start < end && start < module->end) return true;
    return false;
}

void modules_forget(void)
{
    count = 0;
}
