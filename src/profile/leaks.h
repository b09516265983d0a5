/* A profile's leaked memory, grouped by the place that allocated it and ranked by how much it looks like a leak. */
#pragma once

#include "profile/profile.h"

enum leak_owner {
    OWNER_PROGRAM,
    OWNER_IMPORTS,
    OWNER_INTERPRETER,
    OWNER_NATIVE_THREADS,
    OWNER_COUNT,
};

/* The stacks that end in the same `depth` frames: a few Python frames, and as many as it takes to leave libraries. */
struct leak_place {
    enum leak_owner owner;
    uint32_t stack, depth;
    uint64_t weights[WEIGHT_COUNT];
};

typedef VEC(struct leak_place) leak_places;

/* Sorted by leak_score(), highest first. */
leak_places leak_places_find(const struct profile *profile);

bool leak_is_growing(const struct leak_place *place);
bool leak_is_arena(const struct profile *profile, const struct leak_place *place);
/* Its bytes, multiplied for each sign of a leak. */
double leak_score(const struct leak_place *place);
