/* The distinct labels of a profile under one style, numbered in the order in which they are first asked for. */
#pragma once

#include "profile/label.h"

struct label {
    char *text;
    const struct frame *frame; /* the first frame with this label; NULL for a thread or a process */
    bool several_paths;        /* frames from different files share it, as a/util.py and b/util.py can */
};

/* Set `profile` and `style`, and leave the rest zero. The profile must not change while the table lives. */
struct label_table {
    const struct profile *profile;
    struct label_style style;
    VEC(struct label) labels;
    struct map text_index, frame_index;
    struct map first_with_pid, ordinals, label_uses;
};

void label_table_deinit(struct label_table *table);

/*
 * Each takes an id in the profile, and returns an index into `labels`. Processes on two hosts or in two containers can
 * agree in id and command, and their threads in id and name: then the later ones get `#2`, `#3` and so on.
 */
uint32_t label_table_frame(struct label_table *table, uint32_t frame);
uint32_t label_table_thread(struct label_table *table, uint32_t thread);
uint32_t label_table_process(struct label_table *table, uint32_t process);
