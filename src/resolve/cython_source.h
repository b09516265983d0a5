/* From a line of the C that Cython wrote to the line of the .pyx file, by the comments that it leaves there. */
#pragma once

#include "binary/module.h"
#include "util/arena.h"
#include "util/map.h"

/* All zeros is the initial state. */
struct cython_sources {
    struct map files; /* by module and path */
    struct arena strings;
};

void cython_sources_deinit(struct cython_sources *sources);

/*
 * Moves a function, which still has its name in C, to its place in the .pyx file. It stays where it is unless the C
 * file can be read and has that function at the line where the binary says. Returns what Cython calls the function
 * there, without its scopes, or NULL.
 */
const char *cython_sources_translate(struct cython_sources *sources, struct module *module,
                                     struct native_function *function);
