#include "agent/program.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 256, /* what the kernel reads of a script */
    MOST_SCRIPTS = 5,
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 256,
};

struct executable {
    int fd;
    Elf64_Ehdr header;
};

static bool read_at(const struct executable *file, uint64_t offset, void *bytes, size_t size)
{
    return pread(file->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool text_at_holds(const struct executable *file, uint64_t offset, const char *part)
{
    char text[HEAD_SIZE] = "";
    return pread(file->fd, text, sizeof text - 1, (off_t)offset) > 0 && strstr(text, part);
}

/* Finds the first segment of this type; for PT_LOAD, the one that holds `address`. */
static bool find_segment(const struct executable *file, uint32_t type, uint64_t address, Elf64_Phdr *segment)
{
    for (size_t i = 0; i < file->header.e_phnum && i < MOST_SEGMENTS; i++) {
        if (!read_at(file, file->header.e_phoff + i * sizeof *segment, segment, sizeof *segment)) break;
        if (segment->p_type == type && (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz)) return true;
    }
    return false;
}

/* The first entry with this tag, or 0. */
static uint64_t dynamic_value(const struct executable *file, const Elf64_Phdr *dynamic, int64_t tag)
{
    Elf64_Dyn entry;
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES; i++) {
        if (!read_at(file, dynamic->p_offset + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag) break;
        if (entry.d_tag == tag) return entry.d_un.d_val;
    }
    return 0;
}

static bool needs_asan_first(const struct executable *file)
{
    Elf64_Phdr dynamic, load;
    if (!find_segment(file, PT_DYNAMIC, 0, &dynamic)) return false;
    uint64_t name = dynamic_value(file, &dynamic, DT_STRTAB) + dynamic_value(file, &dynamic, DT_NEEDED);
    return find_segment(file, PT_LOAD, name, &load) && text_at_holds(file, name - load.p_vaddr + load.p_offset, "asan");
}

static bool gains_privileges(const struct stat *status)
{
    return (status->st_mode & S_ISUID && status->st_uid != getuid()) ||
           (status->st_mode & S_ISGID && status->st_gid != getgid());
}

static enum program_kind kind_of_binary(int fd, const struct stat *status)
{
    extern const Elf64_Ehdr own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    struct executable file = {.fd = fd};
    if (!read_at(&file, 0, &file.header, sizeof file.header) || memcmp(file.header.e_ident, ELFMAG, SELFMAG) != 0)
        return gains_privileges(status) && fd < 0 ? PROGRAM_IGNORES : PROGRAM_LOADS;
    if (file.header.e_ident[EI_CLASS] != ELFCLASS64 || file.header.e_machine != own_header.e_machine)
        return PROGRAM_INCOMPATIBLE;
    Elf64_Phdr loader;
    if (!find_segment(&file, PT_INTERP, 0, &loader)) return PROGRAM_IGNORES;
    if (text_at_holds(&file, loader.p_offset, "ld-musl")) return PROGRAM_INCOMPATIBLE;
    if (gains_privileges(status)) return PROGRAM_IGNORES;
    return needs_asan_first(&file) ? PROGRAM_HAS_ASAN : PROGRAM_LOADS;
}

static bool is_runnable(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* The interpreter's path within `head`, or NULL if the file is no script. */
static const char *interpreter_of(int fd, char head[HEAD_SIZE])
{
    ssize_t size = pread(fd, head, HEAD_SIZE - 1, 0);
    if (size < 2 || memcmp(head, "#!", 2) != 0) return NULL;
    head[size] = '\0';
    char *path = head + 2 + strspn(head + 2, " \t");
    path[strcspn(path, " \t\n")] = '\0';
    return path;
}

enum program_kind program_kind_of(const char *path)
{
    char head[HEAD_SIZE];
    struct stat status;
    for (int scripts = 0; scripts <= MOST_SCRIPTS && is_runnable(path, &status); scripts++) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        path = interpreter_of(fd, head);
        enum program_kind kind = path ? PROGRAM_ABSENT : kind_of_binary(fd, &status);
        if (fd >= 0) close(fd);
        if (!path) return kind;
    }
    return PROGRAM_ABSENT;
}

const char *program_find(const char *name, char found[PATH_MAX])
{
    if (strchr(name, '/')) return name;
    const char *folders = getenv("PATH");
    size_t name_size = strlen(name) + 1;
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 1 + name_size <= PATH_MAX) {
            char *end = mempcpy(found, folder, length);
            if (length) *end++ = '/';
            memcpy(end, name, name_size);
            struct stat status;
            if (is_runnable(found, &status) && access(found, X_OK) == 0) return found;
        }
        folder += length;
        if (!*folder) return NULL;
    }
}
