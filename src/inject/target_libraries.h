/* The libraries of a running process, and what the injection needs from them. */
#pragma once

#include "inject/bootstrap.h"
#include "platform/linux/context.h"
#include "unwind/address_space.h"
#include "util/error.h"
#include "util/map.h"

enum module_role {
    ROLE_PLAIN = 1,
    ROLE_LIBC,
    ROLE_UNSAFE,            /* the loader, an allocator or an agent: it may hold a lock that a new thread needs */
    ROLE_PROGRAM_ALLOCATOR, /* an allocator that is linked into the program or the interpreter */
};

struct target_libraries {
    pid_t pid;
    int memory; /* its /proc/PID/mem, which goes dead at an exec */
    uint64_t interpreter_code;
    struct maps maps;
    struct module_set *modules;
    struct address_space *space;
    struct map roles; /* by module */
    struct libc_functions libc;
    struct gadgets gadgets;
};

/* Fails unless the process has glibc. Call target_libraries_deinit() either way. */
bool target_libraries_init(struct target_libraries *libraries, pid_t pid, int memory, uint64_t interpreter_code,
                           struct error *error);
void target_libraries_deinit(struct target_libraries *libraries);

/* False once the process has ended or called exec. */
bool target_libraries_refresh(struct target_libraries *libraries);
bool target_libraries_has_library(const struct target_libraries *libraries, const char *soname);
enum module_role target_libraries_role(struct target_libraries *libraries, struct module *module);
