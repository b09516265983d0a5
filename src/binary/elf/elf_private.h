/*
 * The inside of an elf_file, for this folder. The file is read and never mapped, by libelf too: a mapping would raise
 * SIGBUS if the file were cut short, and would let bytes change after they were checked.
 */
#pragma once

#include <libelf.h>
#include <sys/stat.h>

#include "binary/elf/elf_file.h"
#include "platform/process_root.h"

enum {
    ELF_MOST_SEGMENTS = 128,
    ELF_MOST_DYNAMIC_ENTRIES = 1024,
};

struct elf_file {
    int fd;
    struct process_root root; /* of the process that it was opened for, where its debug files and sources lie */
    char *path;
    struct stat status;
    Elf64_Ehdr header;
    VEC(Elf64_Phdr) segments;
    bool is_on_overlay;
    uint64_t opened_hash; /* of its first page, where only a write to this very file can change that; else 0 */
    uint64_t head_hash;   /* of its first page, where the inode number may stand for other contents too; else 0 */

    /* Filled on demand. */
    uint8_t *image;     /* room for the whole file */
    bool *page_is_read; /* for each page of the image */
    Elf *elf;
    struct elf_file *debug;
    bool debug_sought;
};

bool elf_header_is_ours(const Elf64_Ehdr *header);

/* Takes over `fd`, which may be -1. NULL if it is not ELF for this CPU. */
struct elf_file *elf_file_adopt(int fd, const struct process_root *root, const char *path);
/* Brings `root` up to date, if the process still lives, and returns it. */
const struct process_root *elf_file_root(struct elf_file *file);
/* Whether it has been written to since it was opened. */
bool elf_file_changed(const struct elf_file *file);
/* For a file that was opened for a mapping with the same numbers: whether this one holds the same contents. */
bool elf_file_is_mapped(const struct elf_file *file, pid_t pid, const struct mapping *mapping);
/* If overlayfs has put other contents behind its descriptor, goes on with those that the process still runs. */
void elf_file_survive_copy_up(struct elf_file *file, pid_t pid, const struct mapping *mapping);
/* 0 if another build has been written over it. What is read between two equal, other results is the first build's. */
uint64_t elf_file_revision(const struct elf_file *file);

/* libelf's view of the file. Its functions accept the NULL that stands for a corrupt one. */
Elf *elf_file_libelf(struct elf_file *file);
/* The first segment of a type, and the loaded one that holds an address; or NULL. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
const Elf64_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address);

/* An array in the file, as from elf_file_bytes. NULL unless it is whole, and aligned for its items. */
const void *elf_file_array(struct elf_file *file, uint64_t address, uint64_t count, size_t item_size);
/* Like elf_file_bytes, but into `buffer`, and keeping nothing. */
struct cpu_code elf_file_copy(const struct elf_file *file, uint64_t address, uint8_t *buffer, size_t size);

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return range.start <= address && address < range.end;
}
