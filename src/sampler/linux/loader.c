#include "sampler/loader.h"

#include <pthread.h>
#include <string.h>

#include "platform/remote_memory.h"

enum {
    LARGEST_STATE = 16 << 10
};

/* The address after the first run of two or more recursive locks, or 0. */
static uint64_t find_end_of_locks(struct cpu_code state)
{
    static const pthread_mutex_t unlocked = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    for (size_t start = 0; start < state.size; start += sizeof(uint64_t)) {
        size_t end = start;
        while (end + sizeof unlocked <= state.size && memcmp(state.bytes + end, unlocked.__size, sizeof unlocked) == 0)
            end += sizeof unlocked;
        if (end - start >= 2 * sizeof unlocked) return state.address + end;
    }
    return 0;
}

/*
 * dl_iterate_phdr() takes dlpi_adds and dlpi_subs from the same two members of _rtld_global. _ns_nloaded is its second.
 * _dl_load_adds moves from release to release, but always follows the loader's locks, of which there are two or three.
 */
bool loader_find(struct loader *loader, struct binary *file, uint64_t bias)
{
    struct address_range state;
    if (!binary_export(file, "_rtld_global", &state) || state.end - state.start > LARGEST_STATE) return false;
    uint64_t loads = find_end_of_locks(binary_bytes(file, state));
    if (loads) *loader = (struct loader){.present = bias + state.start + sizeof(void *), .loads = bias + loads};
    return loads != 0;
}

struct load_counts loader_read_counts(const struct loader *loader, process_id pid)
{
    /* One range costs less than two. */
    uint32_t words[LARGEST_STATE / sizeof(uint32_t) + 1];
    size_t last = (loader->loads - loader->present) / sizeof *words, size = (last + 1) * sizeof *words;
    if (!loader->loads || remote_read(pid, loader->present, words, size) != size) return (struct load_counts){0};
    return load_counts_of(words[0], words[last]);
}
