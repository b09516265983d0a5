/* The hooks on the C library's allocator and on Python's. Unless the agent is recording, they only pass calls on. */
#pragma once

#include "agent/heap/allocations.h"
#include "agent/heap/lock.h"

/* How many allocators this thread is inside. Memory that one allocator gets from another is not counted twice. */
extern THREAD_LOCAL unsigned hooks_depth __attribute__((visibility("hidden")));

/* As patch_apply() and patch_undo(). */
const char *hooks_install(uint32_t *foreign);
void hooks_remove(void);
/* The address of the malloc() that they call. */
uint64_t hooks_malloc_code(void);

/* For blocks of at least `least_size` bytes. Returns false if the interpreter has no such hooks. */
bool hooks_install_python(size_t least_size);
void hooks_remove_python(void);

/* Makes the call to an allocator, and reports its block. Use it directly in the hook, whose caller it records. */
#define HOOKS_ALLOCATE(call, size, wanted)                                                                   \
    ({                                                                                                       \
        hooks_depth++;                                                                                       \
        void *block_ = (call);                                                                               \
        if (!--hooks_depth && block_ && (wanted) && allocations_samples(size) && allocations_is_recording()) \
            allocations_add_block((uintptr_t)block_, size, &CPU_CALLER());                                   \
        block_;                                                                                              \
    })

/*
 * The holder of the lock may be a daemon thread that is walking frames which a shutdown is about to free. So whenever
 * the lock is taken this calls allocations_is_recording(), which notices the shutdown and waits for that walk to end.
 */
static inline __attribute__((always_inline)) struct block hooks_releasing(const void *block, enum release release)
{
    if ((uintptr_t)block == python_own_state) python_own_state = 0;
    if (!blocks_may_hold((uintptr_t)block) && !lock_is_taken()) return (struct block){0};
    bool known = block && allocations_is_recording() && blocks_may_hold((uintptr_t)block);
    return known ? allocations_remove_block((uintptr_t)block, release) : (struct block){0};
}

#define hooks_freeing(block) hooks_releasing(block, RELEASE_FREE)
#define hooks_resizing(block) hooks_releasing(block, RELEASE_RESIZE)
