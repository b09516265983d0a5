#include "sampler/engine.h"

const struct engine *const engines[] = {&engine_bpf, &engine_ptrace, &engine_read, NULL};
