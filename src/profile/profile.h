/*
 * The result of every measurement: interned frames and stacks, each stack with typed weights.
 *
 * Ids index the vectors below. Every string is interned, so equal strings have equal pointers; none is NULL, and all
 * went through text_from_bytes(): they are valid UTF-8 without control characters, and may hold any other character.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/weight.h"
#include "util/arena.h"
#include "util/map.h"
#include "util/vec.h"

enum frame_kind {
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_RUNTIME, /* work that the interpreter does for itself: [gc], [interpreter] */
    FRAME_WAIT,    /* the leaf of a thread that is off the CPU: [sleep], [gil], [io: read] */
    FRAME_FAILURE, /* something is missing here: [truncated], [unstable], [unwind failed], [unreadable] */
};

/* A failure frame that is a whole stack. It holds CPU time that the kernel counted but no sample saw. */
#define PROFILE_UNSAMPLED "[unsampled]"
#define PROFILE_UNSAMPLED_THREAD "unsampled"

struct frame {
    const char *name;
    const char *file;       /* the source file in full, or "" */
    const char *short_file; /* the same for labels: json/decoder.py, solver.f90 */
    const char *library;    /* the path of the binary that holds a named native function, or "" */
    int32_t line;           /* 0 if unknown */
    int32_t first_line;     /* where the function starts; 0 if unknown */
    enum frame_kind kind;
};

/* Its name without class, module or enclosing function. */
const char *frame_bare_name(const struct frame *frame);

/* Stacks form a tree. Stack 0 is the empty one, and a stack's parent has a smaller id. */
enum {
    STACK_EMPTY = 0
};
struct stack {
    uint32_t parent, frame;
};

enum {
    PROCESS_NONE = UINT32_MAX
};
enum {
    RANK_NONE = -1
};
struct profile_process {
    int32_t pid;
    uint32_t parent; /* a smaller process id, or PROCESS_NONE */
    const char *command;
    const char *host; /* "" if unknown */
    int32_t rank;     /* in an MPI job, or RANK_NONE */
};

struct profile_thread {
    uint32_t process;
    int32_t tid;      /* 0 stands for all threads of the process, where no output tells them apart */
    const char *name; /* "" if it has none; not interned after profile_name_thread() */
};

/* The sums of one thread's samples in one stack. */
struct profile_entry {
    uint32_t thread, stack;
    uint64_t weights[WEIGHT_COUNT];
};

struct timed_sample {
    uint64_t time;
    struct profile_entry entry;
};

/* Consecutive samples of one thread in one stack, with no pause between them. */
struct profile_span {
    uint64_t start; /* nanoseconds since the recording began */
    uint32_t thread, stack;
    uint64_t weights[TIMED_WEIGHT_COUNT];
};

/* A line of source at or near a frame. Tabs have become spaces. */
struct source_line {
    const char *file; /* as in the frames */
    int32_t number;
    const char *text;
};

/* The bytes that a process had allocated and not freed at a moment. */
struct memory_reading {
    uint64_t time; /* nanoseconds since the recording began */
    uint32_t process;
    uint64_t bytes;
};

/* What an imported call graph gives as the total of a function, or of the calls to it from one caller. */
enum {
    ANY_CALLER = UINT32_MAX
};
struct stated_total {
    uint32_t caller, callee; /* frames */
    uint64_t wall, primitive_calls;
};

enum time_kind {
    TIME_PYTHON,
    TIME_NATIVE,
    TIME_SYSTEM,
    TIME_GC,
    TIME_GIL,
    TIME_IO,
    TIME_OTHER_WAIT,
    TIME_KIND_COUNT,
};

/* No weight, total or time in a profile that was read reaches this, so that sums of two cannot overflow. */
#define PROFILE_LARGEST_AMOUNT ((uint64_t)1 << 62)

typedef void sample_listener(void *context, uint64_t time, const struct profile_entry *sample);

struct profile {
    const char *title;  /* the command that measured it, or "" */
    int64_t start;      /* nanoseconds since 1970, or 0 */
    uint64_t duration;  /* nanoseconds */
    uint32_t rate;      /* samples asked for each second, or 0 */
    weight_set weights; /* those that were measured; at first TIMED_WEIGHTS */
    enum weight cost;   /* the one that tables rank by: for samples, the time that was sampled, CPU or wall */
    bool keeps_timeline;
    bool keeps_arguments;            /* command lines keep their arguments */
    bool lacks_arguments;            /* its file says that the arguments were already removed */
    bool pools_threads;              /* only the listener tells threads apart: every entry is the first thread's */
    uint64_t split[TIME_KIND_COUNT]; /* the wall time of threads, by what they were doing */

    VEC(struct frame) frames;
    VEC(struct stack) stacks;
    VEC(struct profile_process) processes;
    VEC(struct profile_thread) threads;
    VEC(struct profile_entry) entries;
    VEC(struct profile_span) timeline; /* each thread's spans in order of time; empty unless keeps_timeline */

    VEC(struct source_line) source;    /* in no order */
    VEC(struct memory_reading) memory; /* each process's in order of time */
    VEC(const char *) notes;           /* what a reader must know about the measurement, a sentence each */

    /* Where the stacks are only inferred, tables of functions take their totals from here. */
    VEC(struct stated_total) stated_totals;

    /* If set, it is called for each sample that is added. */
    sample_listener *listener;
    void *listener_context;

    struct arena strings;
    struct map thread_names; /* on the heap, by thread */
    struct map string_index, frame_index, stack_index, entry_index, source_index, last_span;
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* Interns any bytes as text. */
const char *profile_text(struct profile *profile, const void *bytes, size_t size);
const char *profile_string(struct profile *profile, const char *string);
/* Interns as much as the profile keeps of a command line that is packed as in util/command_line.h. */
const char *profile_command(struct profile *profile, const char *packed);

/* Interns a frame and its strings. A NULL string stands for "". */
uint32_t profile_frame(struct profile *profile, const struct frame *frame);
/* The stack in which `parent` calls `frame`. */
uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t frame);
uint32_t profile_add_process(struct profile *profile, int32_t pid, uint32_t parent, const char *command);
uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid, const char *name);
/* Frees the name from the previous call instead of interning it: a server can rename a thread for every request. */
void profile_name_thread(struct profile *profile, uint32_t thread, const void *bytes, size_t size);
/* Adds to the thread's entry for that stack. A sample without a time, such as a total, passes TIME_NONE. */
#define TIME_NONE UINT64_MAX
void profile_add_sample(struct profile *profile, uint64_t time, const struct profile_entry *sample);
/* The same for a few dozen samples. It prefetches, so that their cache misses in a large profile overlap. */
void profile_add_samples(struct profile *profile, const struct timed_sample *samples, size_t count);
/*
 * Moves each entry to the thread `new_ids[its thread]`, and merges those that then match. The order is kept, so a
 * prefix of the entries stays a prefix. Returns the new count, and fills `index` with each one's number from 1.
 */
size_t profile_join_entries(struct profile_entry *entries, size_t count, const uint32_t *new_ids, struct map *index);
/* Drops the entries, the timeline, and all stacks but those whose ids `kept` points to. It updates those ids. */
void profile_drop_stacks(struct profile *profile, uint32_t *const *kept, size_t count);
/* A repeated note is dropped. */
void profile_add_note(struct profile *profile, const char *note);

/* The lines that a profile keeps for a frame: from its function's start if that is near, else a few around it. */
struct line_range {
    int32_t first, end;
};
struct line_range profile_source_range(const struct frame *frame);
/* The first text given for a line stays. */
void profile_add_source(struct profile *profile, const struct source_line *line);
void profile_drop_source(struct profile *profile);
/* `file` must be interned. Returns NULL if the profile lacks the line. */
const char *profile_source(const struct profile *profile, const char *file, int32_t number);

uint64_t profile_total(const struct profile *profile, enum weight weight);
bool profile_has(const struct profile *profile, enum weight weight);
/* About how long it lasts: its wall time, or its CPU time where only running threads were sampled. */
uint64_t profile_span_length(const struct profile *profile, const struct profile_span *span);
