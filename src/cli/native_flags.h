/* The options that choose which native frames to show. */
#pragma once

#include "cli/flags.h"
#include "resolve/stack_builder.h"

enum {
    NATIVE_KEYS = FLAG_LONG_ONLY + 64
};

extern const struct flag native_flags[];

/* Takes any key of native_flags. */
void native_flags_apply(enum native_mode *mode, int key);
