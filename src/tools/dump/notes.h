/* What a dump adds to the stream of pyprof/records.h. Each note is about the latest process, thread, task or frame. */
#pragma once

#include <stdint.h>

enum note_type {
    NOTE_PROCESS = 256, /* struct note_process, then the executable's path; before its threads */
    NOTE_THREAD,        /* struct note_thread; after its one sample */
    NOTE_FRAME,         /* struct note_frame, for each Python frame that has a name, outermost first */
    NOTE_LOCAL,         /* struct note_local, then the name and the repr */
};

struct note_process {
    uint32_t version, free_threaded;
};

struct note_thread {
    uint64_t pthread; /* 0 if it is unknown */
    uint32_t active, owns_gil;
};

struct note_frame {
    uint32_t called_from_c, has_locals;
};

struct note_local {
    uint64_t address;
    uint32_t is_argument, name_size;
};
