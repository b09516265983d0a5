/* Where a frame is, as a label style tells it. */
#pragma once

#include "profile/label.h"

struct place {
    const char *path; /* the source file in full, else the library in full, else "" */
    const char *file; /* the same, as the style shows it */
    int32_t line;     /* 0 if it is unknown, or if the style shows none */
};

/* The strings are the frame's. */
struct place place_of(const struct frame *frame, struct label_style style);
