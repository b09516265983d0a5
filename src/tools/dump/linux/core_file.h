/* An ELF core file, from the kernel or from gcore. It is untrusted. */
#pragma once

#include <elf.h>

#include "platform/linux/thread_registers.h"
#include "platform/maps.h"
#include "util/error.h"

struct core_thread {
    thread_id tid;
    struct cpu_state state;
};

struct core_file {
    int fd;
    process_id pid;
    int signal;                      /* that ended the process, or 0 */
    char command[81];                /* as much as the file keeps */
    VEC(struct core_thread) threads; /* the one that received the signal first */
    VEC(Elf64_Phdr) segments;        /* of memory, in order of address */
    struct maps files;               /* with ranges, offsets and paths only */
};

/* Call core_file_deinit() whatever the result. */
bool core_file_init(struct core_file *core, const char *path, struct error *error);
void core_file_deinit(struct core_file *core);

/* The segment that covers `address`, whether or not its bytes were kept; or NULL. */
const Elf64_Phdr *core_file_segment(const struct core_file *core, uint64_t address);
/* Returns how many bytes from `address` on it read, which ends with one segment's. */
size_t core_file_read(const struct core_file *core, uint64_t address, void *buffer, size_t size);
