/* What `record` and `top` are told about sampling: what to capture, and how to show it. */
#pragma once

#include "resolve/stack_builder.h"
#include "sampler/options.h"

struct sampling_options {
    struct capture_options capture;
    enum native_mode native;
    bool shows_processes; /* each at the root of its stacks */
};
