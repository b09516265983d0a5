/*
 * polars, whose Rust code takes all its memory from a jemalloc that is linked in and stripped of its names.
 *
 * Rust calls C functions through the global offset table, so six slots there see every block. polars shows which they
 * are: it offers its allocator to plugins, as a capsule of four small functions that call nothing else that way.
 */

#include "agent/heap/eh_frame.h"
#include "agent/heap/hooks.h"
#include "agent/heap/pools.h"
#include "util/macros.h"

#define CAPSULE_NAME "polars.polars._allocator"

enum {
    SEARCH_STEP = 1 << 16,
    NEARBY = 32, /* bytes between the instructions that load two arguments of one call */
    LONGEST_WRAPPER = 1024,
};

struct capsule {
    uint64_t allocate, free, allocate_zeroed, reallocate;
};

/* The two that resize cannot be told apart, and need not be: the hooks pass a third argument on. */
enum function {
    SDALLOCX,
    RESIZE,
    OTHER_RESIZE,
    MALLOC,
    MALLOCX,
    CALLOC,
    FUNCTION_COUNT
};

/* Only one copy of polars can be hooked. */
static uint64_t hooked_bias, originals[FUNCTION_COUNT];

#define ORIGINAL(function, result, ...) ((result(*)(__VA_ARGS__))originals[function])

static void polars_sdallocx(void *block, size_t size, int flags)
{
    hooks_freeing(block);
    ORIGINAL(SDALLOCX, void, void *, size_t, int)(block, size, flags);
}

#define DEFINE_RESIZE(name, function)                                                                                \
    static void *name(void *old, size_t size, int flags)                                                             \
    {                                                                                                                \
        struct block removed = hooks_resizing(old);                                                                  \
        void *block = HOOKS_ALLOCATE(ORIGINAL(function, void *, void *, size_t, int)(old, size, flags), size, true); \
        if (!block) allocations_restore_block(&removed);                                                             \
        return block;                                                                                                \
    }

DEFINE_RESIZE(polars_resize, RESIZE)
DEFINE_RESIZE(polars_other_resize, OTHER_RESIZE)

static void *polars_malloc(size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(MALLOC, void *, size_t)(size), size, true);
}

static void *polars_mallocx(size_t size, int flags)
{
    return HOOKS_ALLOCATE(ORIGINAL(MALLOCX, void *, size_t, int)(size, flags), size, true);
}

static void *polars_calloc(size_t count, size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(CALLOC, void *, size_t, size_t)(count, size), count * size, true);
}

static uint64_t module_initializer(const struct loaded_file *file)
{
    return loaded_export(file, "PyInit__polars_runtime") ?: loaded_export(file, "PyInit_polars");
}

bool pool_polars_is_in(const struct loaded_file *file)
{
    return module_initializer(file);
}

static bool is_capsule(const struct loaded_file *file, uint64_t address)
{
    return address && address % sizeof address == 0 && loaded_holds(file, address, sizeof(struct capsule), PF_R | PF_W);
}

/* It looks for the arguments of PyCapsule_New(capsule, name, NULL). */
static uint64_t capsule_between(const struct loaded_file *file, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at++) {
        uint64_t capsule = cpu_loaded_argument(at, 0);
        if (!is_capsule(file, capsule)) continue;
        for (uint64_t near = at - NEARBY; near <= at + NEARBY; near++)
            if (cpu_loaded_argument(near, 1) && loaded_has_string(file, cpu_loaded_argument(near, 1), CAPSULE_NAME))
                return capsule;
    }
    return 0;
}

/* Searches outwards from the module's initializer, which is nearby, because all code that is read becomes resident. */
static const struct capsule *find_capsule(const struct loaded_file *file)
{
    uint64_t middle = module_initializer(file), capsule = 0;
    const Elf64_Phdr *code = loaded_segment_at(file, middle);
    if (!code || !(code->p_flags & PF_R) || code->p_filesz < SEARCH_STEP) return NULL;
    uint64_t low = file->bias + code->p_vaddr + NEARBY;
    uint64_t high = file->bias + code->p_vaddr + code->p_filesz - NEARBY - CPU_LONGEST_INSTRUCTION;
    for (uint64_t below = MIN(middle, high), above = MAX(middle, low); !capsule && (below > low || above < high);
         below -= MIN(below, SEARCH_STEP), above += SEARCH_STEP)
        capsule = capsule_between(file, above, MIN(above + SEARCH_STEP, high))
                      ?: capsule_between(file, MAX(below - MIN(below, SEARCH_STEP), low), below);
    return (const struct capsule *)capsule;
}

/* Whether a function calls this file's own code through exactly `count` slots, which it stores. */
static bool calls_through(const struct loaded_file *file, uint64_t function, size_t count, uint64_t *slots)
{
    uint64_t size = eh_frame_function_size(file, function);
    if (size > LONGEST_WRAPPER || !loaded_holds(file, function, size + CPU_LONGEST_INSTRUCTION, PF_R | PF_X))
        return false;
    size_t found = 0;
    for (uint64_t at = function; at < function + size; at++) {
        uint64_t slot = cpu_called_slot(at);
        if (!slot || slot % sizeof slot || !loaded_holds(file, slot, sizeof slot, PF_R | PF_W) ||
            !loaded_holds(file, *(const uint64_t *)slot, 1, PF_X))
            continue;
        if ((found > 0 && slot == slots[0]) || (found > 1 && slot == slots[1])) continue;
        if (found == count) return false;
        slots[found++] = slot;
    }
    return found == count;
}

/* Each way to allocate has a plain function and one with flags. mallocx() is the latter for zeroed blocks as well. */
static bool find_slots(const struct loaded_file *file, const struct capsule *capsule, uint64_t slots[FUNCTION_COUNT])
{
    uint64_t plain[2], zeroed[2];
    if (!calls_through(file, capsule->free, 1, &slots[SDALLOCX]) ||
        !calls_through(file, capsule->reallocate, 2, &slots[RESIZE]) ||
        !calls_through(file, capsule->allocate, 2, plain) || !calls_through(file, capsule->allocate_zeroed, 2, zeroed))
        return false;
    size_t shared = plain[0] == zeroed[0] || plain[0] == zeroed[1] ? 0 : 1;
    slots[MALLOCX] = plain[shared];
    slots[MALLOC] = plain[1 - shared];
    slots[CALLOC] = zeroed[0] == slots[MALLOCX] ? zeroed[1] : zeroed[0];
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        for (size_t j = 0; j < i; j++)
            if (slots[i] == slots[j]) return false;
    return zeroed[0] == slots[MALLOCX] || zeroed[1] == slots[MALLOCX];
}

size_t pool_polars_find(const struct loaded_file *file, struct pool_slot *slots)
{
    const uint64_t hooks[FUNCTION_COUNT] = {
        [SDALLOCX] = (uintptr_t)polars_sdallocx,         [RESIZE] = (uintptr_t)polars_resize,
        [OTHER_RESIZE] = (uintptr_t)polars_other_resize, [MALLOC] = (uintptr_t)polars_malloc,
        [MALLOCX] = (uintptr_t)polars_mallocx,           [CALLOC] = (uintptr_t)polars_calloc};
    if (hooked_bias && hooked_bias != file->bias) return 0;
    const struct capsule *capsule = find_capsule(file);
    uint64_t addresses[FUNCTION_COUNT];
    if (!capsule || !find_slots(file, capsule, addresses)) return 0;
    hooked_bias = file->bias;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        originals[i] = *(const uint64_t *)addresses[i];
        slots[i] = (struct pool_slot){addresses[i], originals[i], hooks[i]};
    }
    return FUNCTION_COUNT;
}
