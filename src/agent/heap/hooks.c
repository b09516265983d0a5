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
    EACH(valloc) EACH(pvalloc) EACH(mmap) EACH(mmap64) EACH(munmap) EACH(mremap) EACH(dlclose)
/* clang-format on */
#define NUMBER(function) NUMBER_##function,
#define PATCH(function) {.name = #function, .hook = (void (*)(void))hook_##function},
#define ORIGINAL(function) ((__typeof__(function) *)patches[NUMBER_##function].original)

enum {
    FUNCTIONS(NUMBER) FUNCTION_COUNT
};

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
    struct block removed = hooks_freeing(old);
    void *block = HOOKS_ALLOCATE(ORIGINAL(realloc)(old, size), size, true);
    if (!block && size) ledger_restore_block(&removed);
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

/* Memory that cannot be touched only reserves addresses. */
static void *mapped(void *address, size_t size, int protection, int flags, const struct caller *caller)
{
    if (address == MAP_FAILED || !ledger_listens()) return address;
    if (flags & MAP_ANONYMOUS && protection != PROT_NONE && !hooks_depth)
        ledger_add_range((uintptr_t)address, size, (flags & MAP_TYPE) == MAP_PRIVATE, caller);
    else
        ledger_remove_range((uintptr_t)address, size);
    return address;
}

static void *hook_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return mapped(ORIGINAL(mmap)(address, size, protection, flags, fd, offset), size, protection, flags, &CPU_CALLER());
}

static void *hook_mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return mapped(ORIGINAL(mmap64)(address, size, protection, flags, fd, offset), size, protection, flags,
                  &CPU_CALLER());
}

static struct block unmapping(void *address, size_t size)
{
    return ledger_listens() ? ledger_remove_range((uintptr_t)address, size) : (struct block){0};
}

static int hook_munmap(void *address, size_t size)
{
    struct block removed = unmapping(address, size);
    int result = ORIGINAL(munmap)(address, size);
    if (result != 0) ledger_restore_range(&removed);
    return result;
}

static void *hook_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    struct block removed = unmapping(old, old_size);
    void *address = ORIGINAL(mremap)(old, old_size, size, flags, wanted);
    if (address == MAP_FAILED || flags & MREMAP_DONTUNMAP) ledger_restore_range(&removed);
    /* Nothing tells whether a mapping that was never recorded has a file. */
    return mapped(address, size, PROT_READ, removed.site ? MAP_ANONYMOUS : 0, &CPU_CALLER());
}

static int hook_dlclose(void *library)
{
    sites_unloading(true);
    int result = ORIGINAL(dlclose)(library);
    sites_unloading(false);
    return result;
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
