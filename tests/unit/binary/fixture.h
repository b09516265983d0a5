/* The files that fixtures/build makes. */
#pragma once

#include "../core/check.h"

#include "binary/function_start.h"
#include "binary/module.h"
#include "binary/module_names.h"
#include "binary/module_rules.h"
#include "util/alloc.h"

/* A test that gets `argument` as its state. */
#define TEST_WITH(function, argument)                          \
    {                                                          \
#function " " argument, function, NULL, NULL, argument \
    }

/* On the heap. Skips the test if the fixture could not be built here. */
char *fixture_path(const char *name);
/* Copies a fixture to `path`, over what is there. */
void fixture_copy(const char *name, const char *path);

/* A module for a file that no process has mapped. It has no file if that is not ELF. */
struct module *fixture_open_path(const char *path);
struct module *fixture_open(const char *name);
struct address_range fixture_symbol(struct module *module, const char *name);

/* A new folder, as a test's state. The second removes it, with all that is in it. */
int fixture_make_folder(void **state);
int fixture_remove_folder(void **state);

/* The next of a repeatable series. */
uint64_t fixture_random(uint64_t *seed);
