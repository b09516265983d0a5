/* Rewriting each block of the program, so that it watches Python's stores and does what the mode adds. */
#pragma once

#include "valgrind/core.h"

IRSB *instrument_block(const IRSB *in, uint64_t address);
