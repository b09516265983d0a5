/* What frames, threads and processes are called in every output. Each label_*() function returns a heap string. */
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

/* Where a frame is, as a label style shows it. */
struct place {
    const char *path; /* the source file in full, else the library in full, else "" */
    const char *file; /* the same, as the style shows it */
    int32_t line;     /* 0 if it is unknown, or if the style shows none */
};

/* The strings belong to the frame. */
struct place place_of(const struct frame *frame, struct label_style style);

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
