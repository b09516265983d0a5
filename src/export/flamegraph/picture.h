/* The flame graph where no script runs, as in an <img>. Its size is bounded, whatever the size of the profile. */
#pragma once

#include "export/flamegraph/graph.h"

enum {
    PICTURE_WIDTH = 1200
};

unsigned picture_height(const struct graph *graph);
void picture_write(FILE *out, const struct graph *graph);
