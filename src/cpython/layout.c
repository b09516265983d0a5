#include "cpython/layout.h"

#include <stdio.h>
#include <string.h>

#include "cpython/layout_table.h"

#define SUPPORTED "pyprof reads the final releases of CPython 2.7 and 3.5 to 3.15"

enum {
    LEVEL_ALPHA = 0xa,
    LEVEL_BETA = 0xb,
    LEVEL_CANDIDATE = 0xc,
    LEVEL_FINAL = 0xf,
    PUBLISHED_VERSION = 8,
    PUBLISHED_FREE_THREADED = 16,
    LARGEST_OFFSET = 1 << 24,
    FIELD_COUNT = sizeof(struct layout) / sizeof(int32_t)
};

static uint64_t published_word(const uint8_t *runtime, int32_t position)
{
    uint64_t word;
    memcpy(&word, runtime + position, sizeof word);
    return word;
}

uint32_t layout_published_version(const uint8_t runtime[LAYOUT_DEBUG_OFFSETS_SIZE])
{
    return memcmp(runtime, "xdebugpy", 8) == 0 ? (uint32_t)published_word(runtime, PUBLISHED_VERSION) : 0;
}

static const struct layout_row *find_row(uint32_t version, bool free_threaded)
{
    for (size_t i = layout_row_count; i--;) {
        uint32_t since = (uint32_t)layout_rows[i].fixed.version;
        if (since >> 16 == version >> 16 && since <= version && layout_rows[i].fixed.free_threaded == free_threaded)
            return &layout_rows[i];
    }
    return NULL;
}

static bool apply_published(struct layout *layout, const struct layout_row *row, const uint8_t *runtime)
{
    int32_t fields[FIELD_COUNT], positions[FIELD_COUNT];
    memcpy(fields, &row->fixed, sizeof fields);
    memcpy(positions, &row->published, sizeof positions);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!positions[i]) continue;
        uint64_t offset = published_word(runtime, positions[i]);
        if (offset > LARGEST_OFFSET) return false;
        fields[i] = (int32_t)offset;
    }
    memcpy(layout, fields, sizeof fields);
    return true;
}

bool layout_pick(struct layout *layout, uint32_t version, const uint8_t runtime[LAYOUT_DEBUG_OFFSETS_SIZE],
                 struct error *error)
{
    bool publishes = layout_published_version(runtime) != 0;
    bool free_threaded = publishes && published_word(runtime, PUBLISHED_FREE_THREADED);
    char name[LAYOUT_NAME_SIZE];
    layout_name(version, free_threaded, name);

    const struct layout_row *row = find_row(version, free_threaded);
    if (!row) return error_set(error, "CPython %s is not supported: " SUPPORTED, name);
    /* Structs are frozen at the first release candidate, but the published table has changed after it. */
    if ((version >> 4 & 0xf) < (publishes ? LEVEL_FINAL : LEVEL_CANDIDATE))
        return error_set(error, "CPython %s is a pre-release, whose layout may differ: " SUPPORTED, name);
    if (publishes != (row->published.runtime_interpreters != 0) || !apply_published(layout, row, runtime))
        return error_set(error, "this CPython %s has damaged debug offsets: " SUPPORTED, name);
    layout->version = (int32_t)version;
    return true;
}

bool layout_confirm(const struct layout *layout, struct error *error)
{
    const struct layout_row *row = find_row((uint32_t)layout->version, layout->free_threaded);
    int32_t found[FIELD_COUNT], expected[FIELD_COUNT], positions[FIELD_COUNT];
    memcpy(found, layout, sizeof found);
    memcpy(expected, &row->fixed, sizeof expected);
    memcpy(positions, &row->published, sizeof positions);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!positions[i] || !expected[i] || found[i] == expected[i]) continue;
        char name[LAYOUT_NAME_SIZE];
        layout_name((uint32_t)layout->version, layout->free_threaded, name);
        return error_set(error,
                         "this CPython %s lays out its structs differently from that release, and a guess could "
                         "mislead; use a build without patches to them, or a newer pyprof",
                         name);
    }
    return true;
}

void layout_name(uint32_t version, bool free_threaded, char name[LAYOUT_NAME_SIZE])
{
    unsigned level = version >> 4 & 0xf;
    char suffix[8] = "";
    if (level != LEVEL_FINAL) {
        const char *stage = level == LEVEL_ALPHA ? "a" : level == LEVEL_BETA ? "b" : "rc";
        snprintf(suffix, sizeof suffix, "%s%u", stage, version & 0xf);
    }
    snprintf(name, LAYOUT_NAME_SIZE, "%u.%u.%u%s%s", version >> 24, version >> 16 & 0xff, version >> 8 & 0xff, suffix,
             free_threaded ? "t" : "");
}
