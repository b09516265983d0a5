/* Picking a layout. This is the only code that compares version numbers. */
#pragma once

#include <stddef.h>

#include "pyprof/layout.h"
#include "util/error.h"

enum {
    LAYOUT_DEBUG_OFFSETS_SIZE = 1024,
    LAYOUT_NAME_SIZE = 32
};

/* The version in a _Py_DebugOffsets table, or 0 if _PyRuntime does not start with such a table. */
uint32_t layout_published_version(const uint8_t runtime[LAYOUT_DEBUG_OFFSETS_SIZE]);

/* `runtime` holds the first bytes of _PyRuntime, or zeros. An unknown version is refused by name. */
bool layout_pick(struct layout *layout, uint32_t version, const uint8_t runtime[LAYOUT_DEBUG_OFFSETS_SIZE],
                 struct error *error);

/* Refuses a picked layout if the offsets that the target publishes show that those it does not publish have moved. */
bool layout_confirm(const struct layout *layout, struct error *error);

/* Such as 3.12.1, 3.15.0b2 or 3.14.0t. */
void layout_name(uint32_t version, bool free_threaded, char name[LAYOUT_NAME_SIZE]);
