/*
 * The partial recording of `calls` and `heap`, for when pyprof is killed. They make their profile only at the end, so
 * now and then a copy of pyprof's process finishes the profile early, and writes it over the last snapshot.
 */
#pragma once

#include "session/output_set.h"

/* Set the first three members, and leave the rest zero. */
struct snapshots {
    struct output_set *outputs;
    struct profile *(*finish)(void *context); /* runs in the copy, and must change nothing that is shared */
    void *context;

    struct atomic_file file;
    process_id writer;        /* or 0 */
    int64_t begun_at, due_at; /* since the run began */
    bool failed;
};

/* Call often. It never waits. */
void snapshots_tick(struct snapshots *snapshots, struct output_facts facts, int64_t elapsed);
/* Removes the file, unless an output was lost. */
void snapshots_deinit(struct snapshots *snapshots);
