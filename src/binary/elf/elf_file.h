/*
 * What a `struct binary` is for ELF. The file is read and never mapped, by libelf too: a mapping would raise
 * SIGBUS if the file were cut short, and would let bytes change after they were checked.
 */
#pragma once

#include <elfutils/libdw.h>
#include <sys/stat.h>

#include "binary/binary.h"
#include "platform/process_root.h"

enum {
    ELF_PAGE = 4096,
    ELF_MOST_SEGMENTS = 128,
    ELF_MOST_DYNAMIC_ENTRIES = 1024,
};

struct binary {
    int fd;
    struct process_root root; /* of the process that it was opened for, where its debug files and sources lie */
    char *path;
    struct stat status;
    Elf64_Ehdr header;
    VEC(Elf64_Phdr) segments;
    bool is_on_overlay;
    /* The hash of its first page is in one of these, and the other is 0. */
    uint64_t opened_hash; /* if the inode number identifies the file, so that only a write can change the page */
    uint64_t head_hash;   /* if other contents may have the same inode number: on overlayfs, or rebuilt from memory */

    /* Filled on demand. */
    uint8_t *image;     /* room for the whole file */
    bool *page_is_read; /* for each page of the image */
    Elf *elf;
    struct binary *debug;
    bool debug_sought;
    struct cpu_code constants;
    struct debug_info *debug_info;
    Dwarf_CFI *cfi; /* from .eh_frame */
    bool cfi_sought;
    VEC(Dwarf_Frame *) frames; /* the programs of frame rules */
};

bool elf_header_is_ours(const Elf64_Ehdr *header);

/* Takes over `fd`, which may be -1. NULL if it is not ELF for this CPU. */
struct binary *elf_file_adopt(int fd, const struct process_root *root, const char *path);
/* Closes a file from elf_file_adopt, and its debug file. Accepts NULL. */
void elf_file_close(struct binary *file);

/* libelf's view of the file. Its functions accept the NULL that stands for a corrupt one. */
Elf *elf_file_libelf(struct binary *file);
/* The first segment of a type, and the loaded one that holds an address; or NULL. */
const Elf64_Phdr *elf_file_segment(const struct binary *file, uint32_t type);
const Elf64_Phdr *elf_file_segment_at(const struct binary *file, uint64_t address);

/* An array in the file, as from binary_bytes. NULL unless it is whole, and aligned for its items. */
const void *elf_file_array(struct binary *file, uint64_t address, uint64_t count, size_t item_size);
