/*
 * Apache Arrow, which also holds the strings of pandas 3. Every buffer comes from a virtual method of
 * arrow::MemoryPool. The classes for mimalloc and jemalloc are private, so their tables of methods are found by their
 * type information, which stripping leaves in. The system pool calls malloc, and needs no hook.
 */

#include "agent/heap/hooks.h"
#include "agent/heap/pools.h"
#include "util/macros.h"

/* The start of a table of methods, as the C++ ABI lays it out. A Status is returned through a first argument. */
struct status {
    const void *failure;
};
struct methods {
    void (*destructors[2])(void);
    struct status *(*allocate)(struct status *status, void *pool, int64_t size, int64_t alignment, void **block);
    struct status *(*reallocate)(struct status *status, void *pool, int64_t old_size, int64_t size, int64_t alignment,
                                 void **block);
    void (*free)(void *pool, void *block, int64_t size, int64_t alignment);
};
struct vtable {
    int64_t offset_to_top;
    uint64_t type_info;
    struct methods methods;
};

enum {
    CLASS_COUNT = 4,
    SLOTS_PER_CLASS = 3,
    MOST_TABLES = HEAP_MOST_POOLS * CLASS_COUNT,
};
_Static_assert(CLASS_COUNT *SLOTS_PER_CLASS <= POOL_MOST_SLOTS, "there is room for every slot");

static const char *const classes[CLASS_COUNT] = {"N5arrow18MimallocMemoryPoolE", "N5arrow23MimallocDebugMemoryPoolE",
                                                 "N5arrow18JemallocMemoryPoolE", "N5arrow23JemallocDebugMemoryPoolE"};

/* Entries are never removed, because a hook may still be running. */
static struct table {
    const struct methods *place;
    struct methods original;
} tables[MOST_TABLES];

/* Returns the entry for `place`, or else the first free one. A hook always finds the entry of its object. */
static struct table *table_at(const struct methods *place)
{
    struct table *table = tables;
    while (table < tables + MOST_TABLES - 1 && table->place && table->place != place) table++;
    return table;
}

static const struct methods *original_of(void *pool)
{
    return &table_at(*(const struct methods **)pool)->original;
}

/* Empty blocks all share one address, so they are not recorded. */
static struct status *arrow_allocate(struct status *status, void *pool, int64_t size, int64_t alignment, void **block)
{
    HOOKS_ALLOCATE(original_of(pool)->allocate(status, pool, size, alignment, block)->failure ? NULL : *block,
                   (uint64_t)size, size);
    return status;
}

static struct status *arrow_reallocate(struct status *status, void *pool, int64_t old_size, int64_t size,
                                       int64_t alignment, void **block)
{
    struct block removed = hooks_resizing(*block);
    HOOKS_ALLOCATE(original_of(pool)->reallocate(status, pool, old_size, size, alignment, block)->failure ? NULL
                                                                                                          : *block,
                   (uint64_t)size, size);
    if (status->failure) allocations_restore_block(&removed);
    return status;
}

static void arrow_free(void *pool, void *block, int64_t size, int64_t alignment)
{
    hooks_freeing(block);
    original_of(pool)->free(pool, block, size, alignment);
}

static const struct vtable *public_vtable(const struct loaded_file *file)
{
    return (const struct vtable *)loaded_export(file, "_ZTVN5arrow17LoggingMemoryPoolE");
}

bool pool_arrow_is_in(const struct loaded_file *file)
{
    return public_vtable(file);
}

/* A public class shows the order of the methods, and their mangled names show the parameters. */
static bool has_known_methods(const struct loaded_file *file)
{
    const struct methods *methods = &public_vtable(file)->methods;
    return loaded_holds(file, (uintptr_t)methods, sizeof *methods, PF_R) &&
           (uintptr_t)methods->allocate == loaded_export(file, "_ZN5arrow17LoggingMemoryPool8AllocateEllPPh") &&
           (uintptr_t)methods->reallocate == loaded_export(file, "_ZN5arrow17LoggingMemoryPool10ReallocateElllPPh") &&
           (uintptr_t)methods->free == loaded_export(file, "_ZN5arrow17LoggingMemoryPool4FreeEPhll");
}

/* The second word of a type's information points to its name. */
static bool is_pool_vtable(const struct loaded_file *file, const struct vtable *vtable)
{
    if (vtable->offset_to_top || !vtable->type_info || vtable->type_info % sizeof(uint64_t) ||
        !loaded_holds(file, vtable->type_info, 2 * sizeof(uint64_t), PF_R | PF_W) ||
        !loaded_holds(file, (uintptr_t)vtable->methods.free, 1, PF_X))
        return false;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        if (loaded_has_string(file, ((const uint64_t *)vtable->type_info)[1], classes[i])) return true;
    return false;
}

#define SLOT(methods, name) \
    ((struct pool_slot){(uintptr_t) & (methods)->name, (uintptr_t)(methods)->name, (uintptr_t)arrow_##name})

static bool list_slots(const struct methods *methods, struct pool_slot *slots)
{
    struct table *table = table_at(methods);
    if ((table->place && table->place != methods) || methods->free == arrow_free) return false;
    *table = (struct table){methods, *methods};
    slots[0] = SLOT(methods, free);
    slots[1] = SLOT(methods, reallocate);
    slots[2] = SLOT(methods, allocate);
    return true;
}

size_t pool_arrow_find(const struct loaded_file *file, struct pool_slot *slots)
{
    const Elf64_Phdr *constants = loaded_segment(file, PT_GNU_RELRO);
    if (!constants || !has_known_methods(file)) return 0;
    uint64_t start = file->bias + constants->p_vaddr, end = start + constants->p_filesz;
    size_t count = 0;
    for (uint64_t at = ROUND_UP(start, sizeof at); at + sizeof(struct vtable) <= end; at += sizeof at) {
        const struct vtable *vtable = (const struct vtable *)at;
        if (!is_pool_vtable(file, vtable)) continue;
        if (count + SLOTS_PER_CLASS > POOL_MOST_SLOTS || !list_slots(&vtable->methods, slots + count)) return 0;
        count += SLOTS_PER_CLASS;
    }
    return count;
}
