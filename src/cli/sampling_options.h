/* The options that every command that samples takes. */
#pragma once

#include "cli/native_flags.h"
#include "sampler/options.h"

/* A command's own keys without a letter start here. */
enum {
    SAMPLING_KEYS_END = FLAG_LONG_ONLY + 32
};

struct sampling_options {
    struct capture_options capture;
    enum native_mode native;
    bool nonblocking;
    bool shows_processes; /* each at the root of its stacks */
};

extern const struct flag sampling_flags[];

void sampling_options_init(struct sampling_options *options);
void sampling_options_deinit(struct sampling_options *options);
/* Takes any key of sampling_flags or native_flags. */
bool sampling_options_apply(struct sampling_options *options, int key, const char *value, struct error *error);
/* Call after the last option, with the arguments that remain. A failure is wrong usage. */
bool sampling_options_settle(struct sampling_options *options, char **command, struct error *error);
