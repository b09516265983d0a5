/* Sending threads and tasks to the stream with their notes, from a live process or from a core file. */
#pragma once

#include "cpython/locals.h"
#include "sampler/copier.h"
#include "tools/dump/notes.h"
#include "tools/dump/options.h"

struct frame_notes {
    struct note_frame frame;
    local_list locals;
};

struct sender {
    const struct dump_options *options;
    struct copier *copier;
    VEC(struct frame_notes) frames; /* outermost first */
    struct map tids;                /* by pthread, within one process */
    size_t lost;                    /* stacks for which the stream had no room */
};

void sender_deinit(struct sender *sender);

/* The options to give the copier for such a dump. */
struct capture_options sender_capture_options(const struct dump_options *options);

void sender_begin_process(struct sender *sender, struct target *target, const char *executable);
/* Reads the notes, such as local variables, of the frames that were just copied. Their thread must not be running. */
void sender_inspect(struct sender *sender);
/* Completes the thread whose snapshot was just sent, with the notes read since the last one. */
void sender_finish_thread(struct sender *sender, struct target *target, const struct thread *thread,
                          struct wait_reason wait);
/* Drops the notes of a thread that moved. */
void sender_forget(struct sender *sender);
/* Sends the suspended asyncio tasks, if they were asked for. `reader` is any living thread. */
void sender_end_process(struct sender *sender, struct target *target, thread_id reader);
