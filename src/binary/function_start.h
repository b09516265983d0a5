/* Identifying a function by the address at which it starts, even if the compiler has split it into parts. */
#pragma once

#include "binary/module.h"

/*
 * Where the outermost function at `address` starts, from its symbol or else its unwind record; `address` itself with
 * neither. A part that the compiler split off (.cold) gives the start of the function it belongs to, stripped or not.
 */
uint64_t module_function_start(struct module *module, uint64_t address);

/* The starts of the functions whose code takes the address of a string that begins with `text`. Returns how many. */
size_t module_functions_using(struct module *module, const char *text, uint64_t *starts, size_t capacity);
