/* Allocation that cannot fail, and scope-bound ownership. Running out of memory ends pyprof, never the target. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "util/libc.h"

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)

/* Hands ownership out of an AUTO_FREE pointer or an AUTO_CLOSE descriptor. */
#define TAKE(pointer) EXCHANGE(pointer, NULL)
#define TAKE_FD(fd) EXCHANGE(fd, -1)
#define EXCHANGE(variable, value)               \
    ({                                          \
        __typeof__(variable) old_ = (variable); \
        (variable) = (value);                   \
        old_;                                   \
    })

void cleanup_free(void *pointer_variable);
/* Closes *fd unless it is negative, sets it to -1, and preserves errno. */
void cleanup_close(int *fd);

/* Returns `pointer`, the result of a library's allocator, or ends the process if it is NULL. */
void *alloc_check(void *pointer) __attribute__((returns_nonnull));
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *string) __attribute__((returns_nonnull));
char *alloc_vprintf(const char *format, va_list arguments) PRINTF_FORMAT(1, 0) __attribute__((returns_nonnull));
char *alloc_printf(const char *format, ...) PRINTF_FORMAT(1, 2) __attribute__((returns_nonnull));
