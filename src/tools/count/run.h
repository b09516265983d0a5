/* `pyprof count`, from start to exit status. */
#pragma once

#include "session/output_set.h"
#include "tools/count/counts.h"

int count_run(const struct emulation_options *options, struct output_set *outputs);
