/* Finding the current thread's states, and walking their frames with the walker that the other engines use. */
#pragma once

#include "sampler/bpf/kernel/code.h"

enum {
    MOST_INTERPRETERS = 64,
    MOST_STATES = 1 << 14,
    /* A thread that was missing from an unchanged list this often runs no Python. Before that, it may be starting. */
    MISSES_TO_TRUST = 3,
    CHEAP_TO_SCAN = 4
};

static __always_inline bool frame_step(const struct job *job, uint32_t turn)
{
    (void)turn;
    struct scratch *scratch = job->scratch;
    struct snapshot *snapshot = &scratch->sample.snapshot;
    uint64_t count = snapshot->entry_count;
    if (count >= MOST_ENTRIES) return true;
    struct snapshot_entry *entry = &scratch->entries[count];
    enum walk_step step = frame_walk_next(&scratch->walk, &job->runtime->layout, memory_of(job), entry);
    if (step == WALK_SKIPPED) return false;
    if (step != WALK_ENTRY) {
        snapshot->flags &= ~(uint32_t)SNAPSHOT_FRAMES_CUT;
        if (step == WALK_BROKEN) snapshot->flags |= SNAPSHOT_FRAMES_BROKEN;
        return true;
    }
    if (entry->kind != ENTRY_MARKER && scratch->frames++ == BPF_MOST_FRAMES) return true;
    snapshot->entry_count++;
    return false;
}
VERIFIED_ONCE(walk_turn, frame_step)

static __always_inline bool name_step(const struct job *job, uint32_t index)
{
    uint64_t at = index;
    barrier_var(at);
    if (at >= MOST_ENTRIES) return true;
    struct snapshot_entry *entry = &job->scratch->entries[at];
    if (entry->kind == ENTRY_MARKER) return false;
    entry->value = code_announce(job, entry->value);
    if (entry->value & FINGERPRINT_LACKS_LINES && entry->kind != ENTRY_COMPILED_FRAME)
        entry->instruction = INSTRUCTION_UNKNOWN;
    return false;
}
VERIFIED_ONCE(name_turn, name_step)

static __noinline bool is_ours(const struct job *job, uint64_t tstate)
{
    const struct layout *layout = &job->runtime->layout;
    return memory_word(memory_of(job), tstate, layout->tstate_pthread) == job->scratch->sample.pthread &&
           memory_word(memory_of(job), tstate, layout->tstate_interp) == job->scratch->interp;
}

/* Returns whether there are frames to walk, or should be. */
static __noinline bool begin_walk(const struct job *job, uint64_t tstate)
{
    struct scratch *scratch = job->scratch;
    if (!frame_walk_begin(&scratch->walk, &job->runtime->layout, memory_of(job), tstate))
        scratch->walk.frame = UINT64_MAX;
    return scratch->walk.frame != 0;
}

/* A state that its thread has not taken up yet bears its creator's id, but has no frames. */
static __always_inline bool scan_step(const struct job *job, uint32_t turn)
{
    (void)turn;
    struct scratch *scratch = job->scratch;
    uint64_t tstate = scratch->cursor;
    if (!tstate) return true;
    scratch->visited++;
    if (is_ours(job, tstate)) {
        if (!scratch->newest) scratch->newest = tstate;
        scratch->tstate.address = tstate;
        if (begin_walk(job, tstate)) return true;
    }
    scratch->cursor = memory_word(memory_of(job), tstate, job->runtime->layout.tstate_next);
    return false;
}
VERIFIED_ONCE(scan_turn, scan_step)

/* Sets the scratch space's `tstate.address` to the thread's state in its `interp`, or to 0. */
static __always_inline void find_tstate(const struct job *job)
{
    struct scratch *scratch = job->scratch;
    const struct layout *layout = &job->runtime->layout;
    struct tstate_key key = {scratch->interp, scratch->sample.event.tid};
    const struct tstate_hint *hint = bpf_map_lookup_elem(&tstate_hints, &key);
    scratch->tstate.address = hint ? hint->address : 0;
    if (scratch->tstate.address && is_ours(job, scratch->tstate.address) && begin_walk(job, scratch->tstate.address))
        return;

    scratch->cursor = memory_word(memory_of(job), scratch->interp, layout->interp_threads);
    struct tstate_hint fresh = {
        .head = mix(mix(scratch->cursor, memory_word(memory_of(job), scratch->cursor, layout->tstate_pthread)),
                    memory_word(memory_of(job), scratch->cursor, layout->tstate_next))};
    scratch->tstate.address = 0;
    if (hint && !hint->address && hint->head == fresh.head) fresh.misses = hint->misses;
    if (fresh.misses >= MISSES_TO_TRUST) return;
    if (!hint) scratch->wakes |= job->shared->thread_names; /* to be named while it lives */

    scratch->visited = scratch->newest = 0;
    bpf_loop(MOST_STATES, scan_turn, (void *)job, 0);
    fresh.address = scratch->newest; /* an older one may be that of a dead thread with the same pthread_t */
    fresh.misses += scratch->visited > CHEAP_TO_SCAN;
    bpf_map_update_elem(&tstate_hints, &key, &fresh, BPF_ANY);
}

static __noinline uint32_t flags_of(const struct job *job)
{
    return tstate_flags(job->runtime, memory_of(job), &job->scratch->tstate);
}

static __always_inline bool interpreter_step(const struct job *job, uint32_t turn)
{
    (void)turn;
    struct scratch *scratch = job->scratch;
    struct snapshot *snapshot = &scratch->sample.snapshot;
    if (!scratch->interp || snapshot->flags & (SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN)) return true;
    find_tstate(job);
    if (scratch->tstate.address) {
        scratch->tstate.interp = scratch->interp;
        if (!snapshot->entry_count) scratch->sample.interp = scratch->interp;
        snapshot->flags |= flags_of(job) | SNAPSHOT_FRAMES_CUT; /* until the walk reaches an end */
        scratch->sample.interpreters += scratch->walk.frame != 0;
        bpf_loop(4 * BPF_MOST_FRAMES, walk_turn, (void *)job, 0);
    }
    scratch->interp = memory_word(memory_of(job), scratch->interp, job->runtime->layout.interp_next);
    return false;
}
VERIFIED_ONCE(interpreter_turn, interpreter_step)

/* Fills in the scratch space's entries and its snapshot's flags. */
static __always_inline void python_copy(const struct job *job)
{
    struct scratch *scratch = job->scratch;
    struct snapshot *snapshot = &scratch->sample.snapshot;
    snapshot->eval_style = (uint32_t)job->runtime->layout.eval_style;
    memory_forget(&scratch->memory);
    scratch->frames = scratch->sample.interpreters = 0;
    code_forget(scratch);
    scratch->interp = memory_word(memory_of(job), job->runtime->interpreters, 0);
    bpf_loop(MOST_INTERPRETERS, interpreter_turn, (void *)job, 0);
    bpf_loop(snapshot->entry_count, name_turn, (void *)job, 0);
}
