/*
 * The first code that pyprof runs in an attached process: it starts a thread that loads the agent. The code is copied
 * there from pyprof's own text, so it may refer to nothing but its argument: no constant, variable or function.
 */
#pragma once

#include <pthread.h>

#include "pyprof/linux/agent.h"

/* Addresses in the target's C library. */
struct libc_functions {
    int *(*errno_location)(void);
    int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*pthread_detach)(pthread_t);
    pthread_t (*pthread_self)(void);
    void *(*dlopen)(const char *, int);
    void *(*dlsym)(void *, const char *);
    char *(*dlerror)(void);
    long (*syscall)(long, ...);
    int (*snprintf)(char *, size_t, const char *, ...);
};

enum {
    BOOTSTRAP_TEXT_SIZE = 128
};

struct bootstrap {
    struct agent_handshake handshake;
    struct libc_functions libc;
    void *(*load)(void *); /* the copy of bootstrap_load() */
    pthread_t loader;
    int spawn_error;
    char soname[BOOTSTRAP_TEXT_SIZE], entry_point[BOOTSTRAP_TEXT_SIZE];
    char path_format[BOOTSTRAP_TEXT_SIZE];                                     /* takes a descriptor */
    char file_failure[BOOTSTRAP_TEXT_SIZE], load_failure[BOOTSTRAP_TEXT_SIZE]; /* formats, for %m and for dlerror() */
    size_t library_size; /* 0 if the library is still loaded from an earlier attach */
    char library[];
};

/* Runs on the thread that pyprof has stopped. It only starts a new thread, which runs bootstrap_load(). */
long bootstrap_spawn(struct bootstrap *bootstrap);
void *bootstrap_load(void *argument);

/* The linker defines these at the start and the end of the section that holds both functions. */
extern const char bootstrap_start[] __asm__("__start_pyprof_bootstrap"), bootstrap_end[] __asm__(
                                                                             "__stop_pyprof_bootstrap");
