/* `pyprof calls`, from start to exit status. */
#pragma once

#include "tools/agent_host/agent_run.h"
#include "tools/calls/collector.h"

int calls_run(const struct target_options *target, struct calls_settings settings, struct output_set *outputs);
