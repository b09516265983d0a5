/* What frames, threads and processes are called in every output. Each label_ function returns a heap string. */
#pragma once

#include "profile/profile.h"

enum label_line {
    LABEL_CURRENT_LINE,
    LABEL_FIRST_LINE, /* --function */
    LABEL_NO_LINE,    /* --nolineno */
};

struct label_style {
    enum label_line line;
    bool full_filenames;
};

/* `name (file:line)`, `name (file)`, `name (library)` or `name`. */
char *label_frame(const struct frame *frame, struct label_style style);
/* `thread (TID): NAME` or `thread (TID)`. */
char *label_thread(const struct profile_thread *thread);
/* `process PID:"COMMAND"`. */
char *label_process(const struct profile_process *process);

/* `python`, `native`, `waiting` and so on. */
const char *frame_kind_name(enum frame_kind kind);
/* As in the middle of a sentence: `Python`, `garbage collection`. */
const char *time_kind_name(enum time_kind kind);
