/*
 * Weighs anonymous mappings by the pages that have been touched, not by the addresses that were reserved. They are
 * measured from time to time, before they are unmapped, and at the end. All of it needs the lock.
 */
#pragma once

#include "agent/heap/ranges.h"
#include "agent/heap/totals.h"

void mappings_open(void);

/* A range whose site lacks HEAP_SITE_MAPPING weighs its whole size. `is_new` says that it has no pages yet. */
void mappings_add(struct range range, bool is_new);
/* Returns the site of some range that lay there, or 0. */
uint32_t mappings_remove(uint64_t start, uint64_t end, enum release release);

void mappings_measure(void);
/* The same, but only so often that measuring takes a small share of the time. */
void mappings_measure_if_due(void);
