/* One process being followed: its code, its interpreters and its threads. It sends each change to the stream. */
#pragma once

#include "cpython/tstates.h"
#include "platform/thread_stop.h"
#include "sampler/activity.h"
#include "sampler/loader.h"

struct target_runtime {
    struct runtime runtime;
    struct mapping code; /* its path is not kept */
    struct tstate_index tstates;
    uint64_t named_interp, name_registry;
};

/* What sampler/cpu_totals.h keeps for each process. */
struct target_cpu {
    int64_t counted;                  /* its own clock, as far as the totals hold it */
    int64_t reaped;                   /* of the children that it has waited for */
    int64_t read_at;                  /* its own clock when that was read */
    process_id reaper;                /* its parent at that time */
    int64_t busy_at, clock_when_busy; /* when it last had done some real work, and not only polled */
};

/* The command line, which an exec replaces and setproctitle() overwrites. */
struct target_title {
    uint64_t fingerprint, hash; /* of its start, which is cheap to check, and of all of it */
    unsigned changes;
    int64_t next_check;
};

struct target {
    process_id pid, parent; /* the parent is 0 for a process that the user named */
    process_id root;        /* the named process that this is, or descends from */
    int64_t found_at;
    struct target_cpu cpu;
    struct stream *stream;
    struct activity activity;
    VEC(struct target_runtime) runtimes;
    bool seems_gone;
    bool has_stale_code; /* it has called exec, and the code here is still the old program's */
    bool refused;        /* it holds an interpreter that cannot be read; `refusal` says why */
    struct error refusal;

    struct maps maps;
    thread_id reader; /* the thread through which they were read */
    uint64_t main_stack_start;
    struct loader loader;
    struct mapping loader_code;     /* its path is not kept */
    struct load_counts load_counts; /* just before the mappings were read */
    bool unloaded_while_read;
    uint64_t fingerprint;
    int64_t next_maps_check;
    struct thread_stop_hints stop_hints;
    struct target_title title;
    struct map code_keys; /* by code_identity() */
};

/* `parent` may be NULL. If the process is gone already, `seems_gone` says so. */
struct target *target_create(process_id pid, const struct target *parent, bool is_new, struct stream *stream);
void target_destroy(struct target *target);

void target_read_maps(struct target *target);
void target_check_title(struct target *target, int64_t now);
/* Reads the mappings and the title again if they may have changed. A check costs a few microseconds. */
void target_check_maps(struct target *target, int64_t now);
/* Reads them again if a library has come or gone. They then hold all the code of a thread that stands still. */
void target_recheck_maps(struct target *target);
/* For a past moment, at which the loader had these counts: whether the mappings show the libraries of that moment. */
bool target_has_maps_of(struct target *target, struct load_counts then);
/* The mapping that holds `address`, after reading them again if none did. Any call may replace the runtimes. */
const struct mapping *target_mapping(struct target *target, uint64_t address);

/* The runtime whose list of interpreters is at this address, or NULL. `target` may be NULL. */
const struct runtime *target_find_runtime(const struct target *target, uint64_t interpreters);

/* For a target that is not a live process, such as a core file: its owner finds the mappings and runtimes. */
void target_announce_maps(const struct target *target, const struct maps *maps);
void target_add_runtime(struct target *target, const struct runtime *runtime, const struct mapping *code);
