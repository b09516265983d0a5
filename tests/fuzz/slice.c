/* A short, repeatable stand-in for libFuzzer: each seed as it is, and with a few bytes changed or its end cut off. */
#include <string.h>

#include "fuzz.h"

enum {
    ROUNDS = 600,
    MOST_CHANGES = 4,
};

static void run_changed(const byte_buffer *seed, unsigned state, bool changes)
{
    size_t size = changes && rand_r(&state) % 8 == 0 ? (size_t)rand_r(&state) % seed->count + 1 : seed->count;
    AUTO_FREE uint8_t *bytes = memcpy(alloc_zeroed(size, 1), seed->items, size); /* exactly, so that an overrun shows */
    for (int left = changes ? 1 + rand_r(&state) % MOST_CHANGES : 0; left; left--) {
        uint8_t *byte = &bytes[(size_t)rand_r(&state) % size];
        *byte = (uint8_t)(rand_r(&state) % 2 ? *byte + 1 : rand_r(&state));
    }
    fuzz_run(bytes, size);
}

int main(void)
{
    VEC(byte_buffer) seeds = {0};
    for (byte_buffer seed = {0}; fuzz_seed((unsigned)seeds.count, &seed); seed = (byte_buffer){0})
        VEC_PUSH(&seeds, seed);
    FUZZ_CHECK(seeds.count);
    for (unsigned round = 0; round < ROUNDS; round++)
        run_changed(&seeds.items[round % seeds.count], round, round >= seeds.count);
    VEC_EACH (seed, &seeds) VEC_FREE(seed);
    VEC_FREE(&seeds);
    return 0;
}
