#include "sampler/engine.h"

#include "util/alloc.h"

const struct engine *const engines[] = {&engine_bpf, &engine_ptrace, &engine_read, NULL};

size_t engine_number(const struct engine *engine)
{
    size_t number = 0;
    while (engines[number] != engine) number++;
    return number;
}

const struct engine *engine_from_number(size_t number)
{
    return number < ARRAY_LENGTH(engines) ? engines[number] : NULL;
}
