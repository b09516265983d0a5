#include "resolve/markers.h"

#include <ctype.h>
#include <string.h>

#include "platform/thread.h"
#include "util/alloc.h"

void markers_deinit(struct markers *markers)
{
    map_deinit(&markers->frames);
}

static uint32_t remember(struct markers *markers, uint64_t key, const struct frame *frame)
{
    uint32_t id = profile_frame(markers->profile, frame);
    map_put(&markers->frames, key, id + 1);
    return id;
}

uint32_t markers_frame(struct markers *markers, enum marker marker)
{
    static const struct frame frames[] = {
        [MARKER_ARENA] = {.name = "[object arena]", .kind = FRAME_RUNTIME},
        [MARKER_AWAIT] = {.name = "[await]", .kind = FRAME_WAIT},
        [MARKER_GC] = {.name = "[gc]", .kind = FRAME_RUNTIME},
        [MARKER_INTERPRETER] = {.name = "[interpreter]", .kind = FRAME_RUNTIME},
        [MARKER_NATIVE_THREAD] = {.name = "[native thread]", .kind = FRAME_NATIVE},
        [MARKER_OTHER_THREADS] = {.name = "[on other threads]", .kind = FRAME_NATIVE},
        [MARKER_TRUNCATED] = {.name = "[truncated]", .kind = FRAME_FAILURE},
        [MARKER_UNREADABLE] = {.name = "[unreadable]", .kind = FRAME_FAILURE},
        [MARKER_UNSAMPLED] = {.name = PROFILE_UNSAMPLED, .kind = FRAME_FAILURE},
        [MARKER_UNSTABLE] = {.name = "[unstable]", .kind = FRAME_FAILURE},
        [MARKER_UNWIND_FAILED] = {.name = "[unwind failed]", .kind = FRAME_FAILURE},
    };
    uintptr_t number = map_get(&markers->frames, marker);
    return number ? (uint32_t)number - 1 : remember(markers, marker, &frames[marker]);
}

static char *name_wait(struct wait_reason wait)
{
    static const char *const names[] = {
        [WAIT_RUNNABLE] = "runnable", [WAIT_GIL] = "gil",         [WAIT_LOCK] = "lock",
        [WAIT_SLEEP] = "sleep",       [WAIT_IO] = "io",           [WAIT_OTHER] = "wait",
        [WAIT_FAULT] = "page fault",  [WAIT_STOPPED] = "stopped",
    };
    if ((wait.kind != WAIT_IO && wait.kind != WAIT_OTHER) || wait.syscall == SYSCALL_UNKNOWN)
        return alloc_printf("[%s]", names[wait.kind]);
    const char *call = thread_wait_call_name(wait);
    return call ? alloc_printf("[%s: %s]", names[wait.kind], call)
                : alloc_printf("[%s: system call %d]", names[wait.kind], wait.syscall);
}

uint32_t markers_wait_frame(struct markers *markers, struct wait_reason wait)
{
    uint64_t key = (uint64_t)wait.kind << 32 | (uint32_t)wait.syscall;
    uintptr_t number = map_get(&markers->frames, key);
    if (number) return (uint32_t)number - 1;
    AUTO_FREE char *name = name_wait(wait);
    return remember(markers, key, &(struct frame){.name = name, .kind = FRAME_WAIT});
}

uint32_t markers_task_frame(struct markers *markers, const char *name, size_t size)
{
    static const char prefix[] = "Task-";
    size_t digits = 0;
    while (digits < size && isdigit((unsigned char)name[size - 1 - digits])) digits++;
    bool numbered = digits && size - digits == strlen(prefix) && memcmp(name, prefix, strlen(prefix)) == 0;
    uint64_t key = map_hash(name, numbered ? 0 : size, numbered);
    uintptr_t number = map_get(&markers->frames, key);
    if (number) return (uint32_t)number - 1;
    AUTO_FREE char *label = numbered ? alloc_printf("task %sN", prefix) : alloc_printf("task %.*s", (int)size, name);
    return remember(markers, key, &(struct frame){.name = label, .kind = FRAME_RUNTIME});
}
