/* The readers of CPython's structures end, and stay in bounds, whatever the memory holds: an input is that. */
#include <string.h>

#include "../unit/random.h"
#include "cpython/awaits.h"
#include "cpython/code.h"
#include "cpython/dict.h"
#include "cpython/frames.h"
#include "cpython/layout.h"
#include "cpython/lines.h"
#include "cpython/locals.h"
#include "cpython/repr.h"
#include "cpython/tasks.h"
#include "cpython/tstates.h"
#include "fuzz.h"
#include "util/macros.h"

enum {
    BASE = 0x10000,
    WORDS = 1024,
    SEEDS = 100,
    NAME_LIMIT = 50
};

struct garbage {
    struct memory memory;
    uint64_t words[WORDS];
};

static bool read_garbage(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    const struct garbage *garbage = (const struct garbage *)memory;
    uint64_t offset = address - BASE;
    if (offset > sizeof garbage->words || size > sizeof garbage->words - offset) return false;
    memcpy(buffer, (const char *)garbage->words + offset, size);
    return true;
}

static uint64_t random_pointer(uint64_t *seed)
{
    return BASE + random_below(seed, WORDS) * sizeof(uint64_t);
}

/* Mostly pointers into itself, so that walks get somewhere and often meet themselves. */
static void fill(struct garbage *garbage, uint64_t *seed)
{
    garbage->memory.read = read_garbage;
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t kind = random_below(seed, 10);
        garbage->words[i] = kind == 0 ? random_word(seed) : kind == 1 ? random_below(seed, 64) : random_pointer(seed);
    }
}

static void walk_frames(struct object_reader reader, uint64_t tstate)
{
    struct frame_walk walk;
    struct snapshot_entry entry;
    enum walk_step step = frame_walk_begin(&walk, reader.layout, reader.memory, tstate) ? WALK_ENTRY : WALK_BROKEN;
    for (int steps = 0; step == WALK_ENTRY || step == WALK_SKIPPED; steps++) {
        FUZZ_CHECK(steps <= 8 * WORDS);
        step = frame_walk_next(&walk, reader.layout, reader.memory, &entry);
    }
}

static void read_objects(struct object_reader reader, uint64_t object)
{
    byte_buffer bytes = {0};
    if (!object_append_name(reader, object, NAME_LIMIT, &bytes)) FUZZ_CHECK(bytes.count == 0);
    FUZZ_CHECK(bytes.count <= (size_t)4 * NAME_LIMIT);
    code_copy(reader, object, &bytes);
    dict_get_attribute(reader, object, "_name");
    VEC_FREE(&bytes);
}

static void find_threads(struct object_reader reader, uint64_t head, uint64_t pthread)
{
    struct runtime runtime = {.layout = *reader.layout, .interpreters = head};
    struct tstate_index index = {0};
    struct tstate found[TSTATES_PER_THREAD];
    size_t count = tstate_index_find(&index, &runtime, reader.memory, (struct thread_key){1, pthread}, found);
    for (size_t i = 0; i < count; i++) FUZZ_CHECK(found[i].pthread == pthread);
    tstate_index_deinit(&index);
}

/* Plants the names of types, each where many types point, so that the readers get past their checks. */
static void name_types(struct garbage *garbage, const struct layout *layout, uint64_t *seed)
{
    static const char names[][16] = {"code", "cell", "frame", "coroutine", "set", "float", "Context", "_asyncio.Task"};
    enum {
        NAME_WORDS = sizeof names / sizeof(uint64_t),
        SPACING = 40
    };
    memcpy(garbage->words, names, sizeof names);
    for (size_t i = NAME_WORDS; i < WORDS; i++) {
        size_t type = NAME_WORDS + SPACING * random_below(seed, ARRAY_LENGTH(names));
        if (random_below(seed, 2)) garbage->words[i] = BASE + type * sizeof(uint64_t);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        garbage->words[NAME_WORDS + SPACING * i + (size_t)layout->type_name / sizeof(uint64_t)] =
            BASE + i * sizeof *names;
}

static void read_values(struct object_reader reader, uint64_t object)
{
    struct repr_style style = {.budget = NAME_LIMIT};
    AUTO_FREE char *repr = repr_of(reader, 0, object, style);
    size_t characters = 0;
    for (const char *byte = repr; *byte; byte++) characters += (*byte & 0xc0) != 0x80;
    FUZZ_CHECK(characters >= 1 && characters <= NAME_LIMIT);
    local_list locals = {0};
    locals_read(reader, object, style, &locals);
    VEC_EACH (local, &locals) FUZZ_CHECK(local->name && *local->repr);
    locals_free(&locals);
}

static void read_tasks(struct object_reader reader, uint64_t object)
{
    struct runtime runtime = {.layout = *reader.layout, .interpreters = object};
    struct task_finder *finder = task_finder_create();
    task_list tasks = {0};
    if (task_finder_list(finder, &runtime, reader.memory, &tasks)) {
        struct python_stack chain = {0};
        if (awaits_read(reader, object, &chain) == AWAITS_SUSPENDED) FUZZ_CHECK(chain.entries.count);
        python_stack_deinit(&chain);
        task_finder_read(finder, reader, &object, 1, &tasks);
    }
    VEC_EACH (task, &tasks) FUZZ_CHECK(task->chain.entries.count || task->address == TASKS_UNLISTED);
    task_list_free(&tasks);
    task_finder_destroy(finder);
}

static void pick(struct layout *layout, uint32_t release, uint64_t *seed)
{
    uint32_t version = release << 16 | 0x09f0;
    uint64_t published[LAYOUT_DEBUG_OFFSETS_SIZE / sizeof(uint64_t)] = {0};
    if (release >= 0x30d) {
        for (size_t i = 0; i < ARRAY_LENGTH(published); i++) published[i] = 8 * random_below(seed, 20);
        memcpy(published, (char[]){'x', 'd', 'e', 'b', 'u', 'g', 'p', 'y'}, sizeof *published);
        published[1] = version;
        published[2] = random_below(seed, 2);
    }
    struct error error;
    FUZZ_CHECK(layout_pick(layout, version, (const uint8_t *)published, &error));
}

static const uint32_t releases[] = {0x207, 0x305, 0x306, 0x309, 0x30a, 0x30b, 0x30c, 0x30d, 0x30e, 0x30f};

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    if (number >= SEEDS) return false;
    struct layout layout;
    struct garbage garbage;
    uint64_t state = number;
    pick(&layout, releases[number % ARRAY_LENGTH(releases)], &state);
    fill(&garbage, &state);
    if (number >= SEEDS / 2) name_types(&garbage, &layout, &state);
    bytes_put_u32(seed, number);
    bytes_put(seed, garbage.words, sizeof garbage.words);
    return true;
}

void fuzz_run(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    uint64_t state = cursor_u32(&input);
    struct layout layout;
    pick(&layout, releases[state % ARRAY_LENGTH(releases)], &state);
    struct garbage garbage = {.memory.read = read_garbage};
    memcpy(garbage.words, input.at, MIN(cursor_left(&input), sizeof garbage.words));

    struct object_reader reader = {&layout, &garbage.memory};
    for (int i = 0; i < 8; i++) {
        walk_frames(reader, random_pointer(&state));
        read_objects(reader, random_pointer(&state));
        read_values(reader, random_pointer(&state));
    }
    find_threads(reader, random_pointer(&state), random_pointer(&state));
    if (!random_below(&state, 8))
        read_tasks(reader, random_pointer(&state)); /* it goes through a thousand interpreters */
}
