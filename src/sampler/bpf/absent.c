/* In place of the bpf engine, in a build without it. */
#include "sampler/engine.h"

static bool probe(struct error *error)
{
    return error_set(error,
                     "this pyprof was built without bpf; build it with clang and libbpf, or use --engine ptrace");
}

static void *create(const struct engine_context *context, struct error *error)
{
    (void)context;
    probe(error);
    return NULL;
}

const struct engine engine_bpf = {.name = "bpf", .exact = true, .probe = probe, .create = create};
