/* What the BPF program needs of the kernel, and of pyprof's privileges. */
#pragma once

#include "util/error.h"

/* The error names the first thing that is missing, and how to fix that. */
bool requirements_check(struct error *error);
