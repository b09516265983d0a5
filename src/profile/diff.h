/* What changed from one profile to another, function by function. */
#pragma once

#include "profile/profile.h"

/* An amount of the diff's weight, and how many samples it rests on. */
struct estimate {
    uint64_t amount, samples;
};

struct change {
    uint64_t before, after;
    bool noise; /* the two differ, but sampling alone could explain it */
};

struct diff_row {
    const struct frame *frame;
    struct change self, total;
};

struct diff {
    const struct profile *before, *after;
    enum weight weight;
    enum weight evidence; /* the weight that counts the samples behind it */
    bool sampled;         /* if not, no change is called noise */
    double scale;         /* what the amounts before were multiplied by */
    struct change whole;
    VEC(struct diff_row) rows; /* the largest change of self weight first, but noise last */
};

/* The weights that both have. */
weight_set diff_weights(const struct profile *before, const struct profile *after);
enum weight diff_default_weight(const struct profile *before, const struct profile *after);

/* Changes the profiles as match_functions() does. `normalises` scales the first to the total of the second. */
void diff_init(struct diff *diff, struct profile *before, struct profile *after, enum weight weight, bool normalises);
void diff_deinit(struct diff *diff);

struct change diff_change(const struct diff *diff, struct estimate before, struct estimate after);
/* By how much it grew, in percent of the whole before; negative if it shrank. */
double diff_growth(const struct diff *diff, struct change change);
