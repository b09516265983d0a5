#include "agent/heap/hooks.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "agent/heap/patch.h"
#include "agent/heap/sites.h"

/* clang-format off */
#define FUNCTIONS(EACH) \
    EACH(malloc) EACH(calloc) EACH(realloc) EACH(free) EACH(aligned_alloc) EACH(memalign) EACH(posix_memalign) \
    EACH(valloc) EACH(pvalloc) EACH(mmap) EACH(mmap64) EACH(munmap) EACH(mremap) EACH(dlclose) \
    EACH(__cxa_atexit)
/* clang-format on */
#define NUMBER(function) NUMBER_##function,
#define PATCH(function) {.name = #function, .hook = (void (*)(void))hook_##function},
#define ORIGINAL(function) ((__typeof__(function) *)patches[NUMBER_##function].original)

enum {
    FUNCTIONS(NUMBER) FUNCTION_COUNT
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C++ ABI names it */
int __cxa_atexit(void (*function)(void *), void *object, void *library);

THREAD_LOCAL unsigned hooks_depth;
static struct patch patches[FUNCTION_COUNT];

static void *hook_malloc(size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(malloc)(size), size, true);
}

static void *hook_calloc(size_t count, size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(calloc)(count, size), count * size, true);
}

/* reallocarray() calls this. */
static void *hook_realloc(void *old, size_t size)
{
    struct block removed = hooks_resizing(old);
    void *block = HOOKS_ALLOCATE(ORIGINAL(realloc)(old, size), size, true);
    if (!block && size) allocations_restore_block(&removed);
    return block;
}

static void hook_free(void *block)
{
    hooks_freeing(block);
    ORIGINAL(free)(block);
}

static void *hook_aligned_alloc(size_t alignment, size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(aligned_alloc)(alignment, size), size, true);
}

static void *hook_memalign(size_t alignment, size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(memalign)(alignment, size), size, true);
}

static int hook_posix_memalign(void **block, size_t alignment, size_t size)
{
    int error;
    HOOKS_ALLOCATE((error = ORIGINAL(posix_memalign)(block, alignment, size), error ? NULL : *block), size, true);
    return error;
}

static void *hook_valloc(size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(valloc)(size), size, true);
}

static void *hook_pvalloc(size_t size)
{
    return HOOKS_ALLOCATE(ORIGINAL(pvalloc)(size), size, true);
}

static struct range unmapping(void *address, size_t size, enum release release)
{
    return allocations_is_recording() ? allocations_remove_range((uintptr_t)address, size, release) : (struct range){0};
}

static void mapped(void *address, size_t size, bool is_anonymous, enum mapping_origin origin,
                   const struct caller *caller)
{
    if (!is_anonymous || hooks_depth)
        unmapping(address, size, RELEASE_FREE);
    else if (allocations_is_recording())
        allocations_add_range((uintptr_t)address, size, origin, caller);
}

/* Memory that a fixed mapping replaces is removed first, so that it is measured while its pages still exist. */
static void *map(__typeof__(mmap) *original, void *place, size_t size, int protection, int flags, int fd, off_t offset,
                 const struct caller *caller)
{
    struct range removed = flags & MAP_FIXED ? unmapping(place, size, RELEASE_FREE) : (struct range){0};
    void *address = original(place, size, protection, flags, fd, offset);
    enum mapping_origin origin = (flags & MAP_TYPE) == MAP_PRIVATE ? MAPPING_PRIVATE : MAPPING_SHARED;
    if (address == MAP_FAILED)
        allocations_restore_range(&removed);
    else
        mapped(address, size, flags & MAP_ANONYMOUS, origin, caller);
    return address;
}

static void *hook_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    return map(ORIGINAL(mmap), place, size, protection, flags, fd, offset, &CPU_CALLER());
}

static void *hook_mmap64(void *place, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return map(ORIGINAL(mmap64), place, size, protection, flags, fd, offset, &CPU_CALLER());
}

static int hook_munmap(void *address, size_t size)
{
    struct range removed = unmapping(address, size, RELEASE_FREE);
    int result = ORIGINAL(munmap)(address, size);
    if (result != 0) allocations_restore_range(&removed);
    return result;
}

static void *hook_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    struct range removed = unmapping(old, old_size, RELEASE_RESIZE);
    void *address = ORIGINAL(mremap)(old, old_size, size, flags, wanted);
    if (address == MAP_FAILED || flags & MREMAP_DONTUNMAP) allocations_restore_range(&removed);
    /* A mapping that was never recorded may be of a file, so it stays unrecorded. */
    if (address != MAP_FAILED) mapped(address, size, removed.site, MAPPING_MOVED, &CPU_CALLER());
    return address;
}

static int hook_dlclose(void *library)
{
    sites_unloading(true);
    int result = ORIGINAL(dlclose)(library);
    sites_unloading(false);
    return result;
}

/* The constructors of a C++ library call this, which is a chance to hook its pool before its first allocation. */
static int hook___cxa_atexit(void (*function)(void *), void *object, void *library)
{
    if (allocations_is_recording()) allocations_hook_pool_at((uintptr_t)__builtin_return_address(0) - 1);
    return ORIGINAL(__cxa_atexit)(function, object, library);
}

static struct patch patches[FUNCTION_COUNT] = {FUNCTIONS(PATCH)};

const char *hooks_install(uint32_t *foreign)
{
    return patch_apply(patches, FUNCTION_COUNT, foreign);
}

void hooks_remove(void)
{
    patch_undo(patches, FUNCTION_COUNT);
}

uint64_t hooks_malloc_code(void)
{
    return patches[NUMBER_malloc].original;
}
