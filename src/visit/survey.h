/* What a running process has mapped, as far as entering it goes. */
#pragma once

#include "native/address_space.h"
#include "os/context.h"
#include "util/error.h"
#include "util/map.h"
#include "visit/bootstrap.h"

enum module_role {
    ROLE_PLAIN = 1,
    ROLE_LIBC,
    ROLE_DELICATE,          /* the loader, an allocator or an agent: it may hold a lock that a new thread needs */
    ROLE_PROGRAM_ALLOCATOR, /* an allocator that is linked into the program or the interpreter */
};

struct survey {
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

/* Fails unless the process has glibc. Call survey_deinit() either way. */
bool survey_init(struct survey *survey, pid_t pid, int memory, uint64_t interpreter_code, struct error *error);
void survey_deinit(struct survey *survey);

/* False once the process has ended or called exec. */
bool survey_refresh(struct survey *survey);
bool survey_has_library(const struct survey *survey, const char *soname);
enum module_role survey_role(struct survey *survey, struct module *module);
