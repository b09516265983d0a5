/* What a program that is about to be executed would do with a preloaded agent. Safe in the child of a vfork(). */
#pragma once

#include <limits.h>

enum program_kind {
    PROGRAM_ABSENT,       /* the exec will fail */
    PROGRAM_LOADS,        /* it will load the agent, as far as can be told */
    PROGRAM_IGNORES,      /* it is static, or gains privileges */
    PROGRAM_INCOMPATIBLE, /* it is 32-bit or for musl, so its loader would print an error or refuse */
    PROGRAM_HAS_ASAN,     /* it aborts unless its sanitizer is the first library */
};

/* For a script, returns the kind of its interpreter. */
enum program_kind program_kind_of(const char *path);

/* The file that execvp() would run: `name` itself, or a path in `found`. NULL if there is none. */
const char *program_find(const char *name, char found[PATH_MAX]);
