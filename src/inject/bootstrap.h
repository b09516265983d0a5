/*
 * The first code of ours in a running process. It is copied there from pyprof itself, so it refers to nothing but its
 * argument: no constant, no variable, no function.
 */
#pragma once

#include <pthread.h>

#include "pyprof/linux/agent.h"

/* The process's own. */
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
    char file_failure[BOOTSTRAP_TEXT_SIZE], load_failure[BOOTSTRAP_TEXT_SIZE]; /* take errno, and the loader's text */
    size_t library_size; /* 0 if an earlier visit has left it there */
    char library[];
};

/* Runs on the borrowed thread, and starts another that does all the rest. */
long bootstrap_spawn(struct bootstrap *bootstrap);
void *bootstrap_load(void *argument);

/* The linker puts these around both. */
extern const char bootstrap_start[] __asm__("__start_pyprof_bootstrap"), bootstrap_end[] __asm__(
                                                                             "__stop_pyprof_bootstrap");
