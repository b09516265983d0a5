#include "sampler/bpf/map_sizes.h"

#include "platform/linux/cgroup.h"
#include "sampler/bpf/clocks.h"
#include "util/macros.h"

enum {
    MIB = 1 << 20,
    MOST_MEMORY = 32 * MIB,
    /* For a moment, to load the program: the kernel's type information, and the verifier's states. */
    LOADING_MEMORY = 16 * MIB,
    /* The rest of the control group's room is for the target to grow into. */
    ROOM_PER_BYTE_TAKEN = 16,

    SMALLEST_RING = 2 * MIB, /* holds the largest sample */
    USUAL_RING = 8 * MIB,
    TYPICAL_SAMPLE = 32 << 10,
    /* A CPU holds a scratch space only during a sample. The target may also widen its set of CPUs later. */
    FEWEST_SCRATCHES = 16,
    MOST_SCRATCHES = 128,
    MOST_SWITCHED_THREADS = 8192,

    /* Upper bounds on the kernel's own structures. */
    PROGRAM_MEMORY = MIB / 2,
    MEMORY_PER_HASH_ENTRY = 96,
    MEMORY_PER_HASH_AND_CPU = 256,
    RING_BYTES_PER_INDEX_BYTE = 64,
};

static uint64_t memory_of_map(const struct bpf_map *map)
{
    uint64_t cpus = (uint64_t)libbpf_num_possible_cpus(), entries = bpf_map__max_entries(map);
    uint64_t value = ROUND_UP(bpf_map__value_size(map), sizeof(uint64_t));
    switch (bpf_map__type(map)) {
    case BPF_MAP_TYPE_RINGBUF: return entries + entries / RING_BYTES_PER_INDEX_BYTE;
    case BPF_MAP_TYPE_ARRAY: return entries * value;
    case BPF_MAP_TYPE_PERCPU_ARRAY: return entries * value * cpus;
    default: /* a hash map, which has a spare entry for each CPU */
        return (entries + cpus) * (bpf_map__key_size(map) + value + MEMORY_PER_HASH_ENTRY) +
               cpus * MEMORY_PER_HASH_AND_CPU;
    }
}

static uint64_t memory_in_all(const struct bpf_object *object)
{
    uint64_t memory = PROGRAM_MEMORY + clocks_memory();
    for (const struct bpf_map *map = NULL; (map = bpf_object__next_map(object, map));) memory += memory_of_map(map);
    return memory;
}

/* Room for a tenth of a second. A larger ring would take longer to set up, and push more out of the caches. */
static uint32_t ring_size_for(struct map_needs needs)
{
    uint32_t size = USUAL_RING;
    while (size < (uint64_t)needs.rate * needs.cpus * TYPICAL_SAMPLE / 10 && size < MOST_MEMORY) size *= 2;
    return size;
}

static void shrink_to_fit(const struct bpf_object *object, struct bpf_map *map, uint32_t fewest, uint64_t allowed)
{
    while (memory_in_all(object) > allowed && bpf_map__max_entries(map) / 2 >= fewest)
        bpf_map__set_max_entries(map, bpf_map__max_entries(map) / 2);
}

bool map_sizes_set(struct bpf_object *object, struct map_needs needs, struct error *error)
{
    struct bpf_map *ring = bpf_object__find_map_by_name(object, "ring");
    struct bpf_map *scratches = bpf_object__find_map_by_name(object, "scratches");
    uint32_t possible_cpus = (uint32_t)libbpf_num_possible_cpus();
    bpf_map__set_max_entries(ring, ring_size_for(needs));
    bpf_map__set_max_entries(scratches, MIN(MAX(needs.cpus, FEWEST_SCRATCHES), MIN(possible_cpus, MOST_SCRATCHES)));
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "switches"), needs.wall ? MOST_SWITCHED_THREADS : 1);

    struct cgroup_room room = cgroup_memory_room("/proc/self");
    uint64_t allowed = MIN(MOST_MEMORY, room.bytes / ROOM_PER_BYTE_TAKEN);
    shrink_to_fit(object, ring, SMALLEST_RING, allowed);
    shrink_to_fit(object, scratches, FEWEST_SCRATCHES, allowed);

    uint64_t memory = memory_in_all(object);
    if (memory > MOST_MEMORY)
        return error_set(error, "bpf would take over %d MiB for this machine's %u CPUs; use --engine ptrace",
                         MOST_MEMORY / MIB, possible_cpus);
    return memory + LOADING_MEMORY <= room.bytes ||
           error_set(error,
                     "bpf takes %lu MiB of memory to start, and the cgroup's limit in %s leaves %lu MiB; raise the "
                     "limit, or use --engine ptrace",
                     DIVIDE_UP(memory + LOADING_MEMORY, MIB), room.limit_file, room.bytes / MIB);
}
