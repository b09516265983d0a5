/*
 * Wrappers around the PyMem_ and PyObject_ allocators. Each keeps the context of the allocator that it wraps, so a
 * thread that sees a half-written allocator still calls a function with the context that it expects.
 */
#include "agent/heap/hooks.h"

#include <dlfcn.h>

/* PyMemAllocatorEx */
struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
};

enum domain {
    DOMAIN_MEMORY = 1,
    DOMAIN_OBJECT,
    DOMAIN_END
};

static void (*get_allocator)(enum domain domain, struct allocator *allocator);
static void (*set_allocator)(enum domain domain, struct allocator *allocator);
static struct allocator wrapped[DOMAIN_END];
static bool installed[DOMAIN_END];
static size_t least;

/* A wrapper that could not be removed records nothing, and leaves that to the hooks on the C library. */
#define ALLOCATE(call, size) (least == SIZE_MAX ? (call) : HOOKS_ALLOCATE(call, size, (size) >= least))

#define DEFINE_WRAPPERS(name, domain)                                                \
    static void *name##_malloc(void *context, size_t size)                           \
    {                                                                                \
        return ALLOCATE(wrapped[domain].malloc(context, size), size);                \
    }                                                                                \
    static void *name##_calloc(void *context, size_t count, size_t size)             \
    {                                                                                \
        return ALLOCATE(wrapped[domain].calloc(context, count, size), count * size); \
    }                                                                                \
    static void *name##_realloc(void *context, void *old, size_t size)               \
    {                                                                                \
        struct block removed = hooks_resizing(old);                                  \
        void *block = ALLOCATE(wrapped[domain].realloc(context, old, size), size);   \
        if (!block) allocations_restore_block(&removed);                             \
        return block;                                                                \
    }                                                                                \
    static void name##_free(void *context, void *block)                              \
    {                                                                                \
        hooks_freeing(block);                                                        \
        wrapped[domain].free(context, block);                                        \
    }

DEFINE_WRAPPERS(memory, DOMAIN_MEMORY)
DEFINE_WRAPPERS(object, DOMAIN_OBJECT)

static const struct allocator wrappers[DOMAIN_END] = {
    [DOMAIN_MEMORY] = {NULL, memory_malloc, memory_calloc, memory_realloc, memory_free},
    [DOMAIN_OBJECT] = {NULL, object_malloc, object_calloc, object_realloc, object_free},
};

static const void *file_of(const void *code)
{
    Dl_info place;
    return dladdr(code, &place) ? place.dli_fbase : NULL;
}

/* tracemalloc's contexts are its copies of the allocators that it wraps, adjacent in the order memory, raw, object. */
static bool is_tracemalloc(const struct allocator current[DOMAIN_END])
{
    uintptr_t distance = (uintptr_t)current[DOMAIN_OBJECT].context - (uintptr_t)current[DOMAIN_MEMORY].context;
    return distance == 2 * sizeof *current && file_of(current[DOMAIN_OBJECT].malloc) == file_of(get_allocator);
}

static struct allocator wrap(enum domain domain, struct allocator inner)
{
    struct allocator wrapper = wrappers[domain];
    wrapper.context = inner.context;
    wrapped[domain] = inner;
    atomic_thread_fence(memory_order_release);
    return wrapper;
}

/* If tracemalloc is running, the hooks go beneath it: stopping it restores its copies, and would drop a hook on top. */
bool hooks_install_python(size_t least_size)
{
    get_allocator = interpreter_symbol("PyMem_GetAllocator");
    set_allocator = interpreter_symbol("PyMem_SetAllocator");
    if (!get_allocator || !set_allocator || !interpreter_symbol("PyMem_Calloc")) return false;
    least = least_size;
    struct allocator current[DOMAIN_END];
    for (enum domain domain = DOMAIN_MEMORY; domain < DOMAIN_END; domain++) get_allocator(domain, &current[domain]);
    bool traced = is_tracemalloc(current);
    for (enum domain domain = DOMAIN_MEMORY; domain < DOMAIN_END; domain++) {
        if (installed[domain]) continue;
        struct allocator *inner = traced ? current[domain].context : &current[domain];
        *inner = wrap(domain, *inner);
        if (!traced) set_allocator(domain, inner);
        installed[domain] = true;
    }
    return true;
}

/* A wrapper that tracemalloc or another tool has wrapped in turn stays installed. */
void hooks_remove_python(void)
{
    least = SIZE_MAX;
    for (enum domain domain = DOMAIN_MEMORY; domain < DOMAIN_END; domain++) {
        if (!installed[domain]) continue;
        struct allocator current;
        get_allocator(domain, &current);
        if (current.malloc != wrappers[domain].malloc) continue;
        set_allocator(domain, &wrapped[domain]);
        installed[domain] = false;
    }
}
