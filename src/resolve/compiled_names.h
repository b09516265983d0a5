/* For code that Cython, mypyc or Nuitka generated: the functions at a native address, by their names in Python. */
#pragma once

#include "profile/profile.h"
#include "resolve/cython_source.h"
#include "unwind/address_space.h"

/* All zeros is the initial state. */
struct compiled_names {
    struct cython_sources cython;
    struct map nuitka_verdicts; /* by module */
};

void compiled_names_deinit(struct compiled_names *names);

enum compiled_site {
    SITE_NOT_COMPILED,
    SITE_SUPPORT, /* run-time support, or a wrapper that is calling its function */
    SITE_FUNCTION,
    SITE_NUITKA_FUNCTION,
};

/* Reads debug information only for what may be a wrapper. */
enum compiled_site compiled_names_classify(struct compiled_names *names, struct site *site);

/*
 * Rewrites the site's functions, outermost first, and drops the support code. Returns how many remain, with their new
 * strings in `profile`.
 */
size_t compiled_names_rewrite(struct compiled_names *names, struct profile *profile, struct site *site,
                              struct native_function *functions, size_t count);

/* Whether the module is a program or an extension that Nuitka built, with symbols or without. */
bool compiled_names_is_nuitka(struct compiled_names *names, struct module *module);
