/*
 * Redirects every loaded file's calls of some functions to hooks, and back.
 *
 * It replaces the addresses that the loader has already stored. It also replaces the functions' values in the symbol
 * table of the library that defines them, so that whatever the loader binds later gets the hooks too: a lazy call, a
 * new library with its constructors, or dlsym(). A hook on dlopen() could not do that, and would change the search
 * path.
 *
 * A hook must call its `original`, and not the function by name: another tool may send that call back to the hook.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct patch {
    const char *name;
    void (*hook)(void);
    uint64_t original; /* found once, and then kept for hooks that are under way */
    bool redefined;
};

/*
 * Both take the loader's locks. patch_apply() returns the name of a function that it could not redirect, having changed
 * nothing, or NULL. It counts in `foreign` the references that lead to some other function, which it leaves alone.
 */
const char *patch_apply(struct patch *patches, size_t count, uint32_t *foreign);
void patch_undo(struct patch *patches, size_t count);
