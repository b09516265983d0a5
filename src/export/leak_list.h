/* What the leak report says, in the text and in the HTML page: the likeliest leaks, and sums of the rest. */
#pragma once

#include "export/options.h"
#include "profile/leaks.h"

struct leak_frame {
    char *label;        /* or how many frames are left out here */
    const char *source; /* or "" */
};

struct leak_item {
    char *headline;
    VEC(struct leak_frame) frames; /* innermost first */
};

struct leak_sum {
    uint64_t places, bytes, blocks;
};

struct leak_list {
    VEC(struct leak_item) items;
    struct leak_sum rest[OWNER_COUNT]; /* the places that have no item */
};

void leak_list_init(struct leak_list *list, const struct profile *profile, const struct export_options *options);
void leak_list_deinit(struct leak_list *list);

/* For any owner but OWNER_PROGRAM. */
const char *leak_owner_name(enum leak_owner owner);
