/* The code that one process has mapped. Modules and sites are shared between all processes that map the same file. */
#pragma once

#include "platform/maps.h"
#include "platform/process_root.h"
#include "unwind/site.h"

struct module_set;
struct address_space;

struct module_set *module_set_create(void);
void module_set_destroy(struct module_set *modules);

struct address_space *address_space_create(struct module_set *modules, process_id pid);
void address_space_destroy(struct address_space *space);

/* The root that the process last had. Debug files are sought there if it has ended when its files are opened. */
void address_space_set_root(struct address_space *space, const struct process_root *root);

/* Replaces the executable mappings, and opens at once each file that is new to the module set. */
void address_space_update(struct address_space *space, const struct maps *maps);

/* NULL outside every executable mapping. An address seen before costs one hash look-up. */
struct site *address_space_site(struct address_space *space, uint64_t address);
