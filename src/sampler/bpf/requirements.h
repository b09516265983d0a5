/* What the BPF program needs of the kernel, and of pyprof's privileges. */
#pragma once

#include "util/error.h"

/* Names the first that is missing, and its cure. */
bool requirements_check(struct error *error);
