/* A growable array. All zeros is the empty one. The macros evaluate `vec` more than once. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define VEC_RESERVE(vec, total)                  \
    ((void)((size_t)(total) > (vec)->capacity && \
            ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (total), sizeof(__typeof__(*(vec)->items))))))

#define VEC_PUSH(vec, ...)                                 \
    do {                                                   \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
        VEC_RESERVE(vec, (vec)->count + 1);                \
        (vec)->items[(vec)->count++] = pushed_;            \
    } while (0)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* Declares `item`, a pointer to each element in turn. The body must not grow the vector. */
#define VEC_EACH(item, vec) \
    for (__typeof__ (&*(vec)->items)(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Counts the elements that meet `condition`, by binary search: they must come first. `item` points to an element. */
#define VEC_COUNT_LEADING(item, vec, condition)                         \
    ({                                                                  \
        size_t low_ = 0;                                                \
        for (size_t high_ = (vec)->count; low_ < high_;) {              \
            size_t middle_ = (low_ + high_) / 2;                        \
            __typeof__ (&*(vec)->items)(item) = &(vec)->items[middle_]; \
            if (condition)                                              \
                low_ = middle_ + 1;                                     \
            else                                                        \
                high_ = middle_;                                        \
        }                                                               \
        low_;                                                           \
    })

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));
