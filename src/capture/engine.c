#include "capture/engine.h"

const struct engine *const engines[] = {&engine_ptrace, &engine_read, NULL};
