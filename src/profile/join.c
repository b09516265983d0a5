#include "profile/join.h"

#include <string.h>

#include "util/alloc.h"
#include "util/command_line.h"
#include "util/macros.h"

enum {
    LEFT_OUT = UINT32_MAX
};

struct joined_stack {
    uint32_t id;
    bool known, wanted, excluded;
    bool shortened; /* its last frame is hidden */
};

void join_deinit(struct join *join)
{
    map_deinit(&join->process_index);
    map_deinit(&join->thread_index);
    map_deinit(&join->part_threads);
    VEC_FREE(&join->process_ends);
    VEC_FREE(&join->thread_times);
    VEC_FREE(&join->path);
}

/* `strip` takes the arguments out of such a text. */
static const char *take_command(struct profile *into, const struct profile *part, const char *text,
                                char *(*strip)(const char *))
{
    AUTO_FREE char *stripped = into->keeps_arguments || part->lacks_arguments ? NULL : strip(text);
    return profile_string(into, stripped ? stripped : text);
}

static void take_first_facts(struct join *join, const struct profile *part)
{
    struct profile *into = join->into;
    into->title = take_command(into, part, part->title, command_line_strip_title);
    into->rate = part->rate;
    into->weights = part->weights;
    into->cost = part->cost;
}

static bool take_more_facts(struct profile *into, const struct profile *part, struct error *error)
{
    enum weight ours = weight_default(into->weights), theirs = weight_default(part->weights);
    if (ours != theirs)
        return error_set(error, "measures %s, and another file %s; report them one by one", weight_name(theirs),
                         weight_name(ours));
    if (into->rate != part->rate && into->rate && part->rate)
        profile_add_note(into, "The parts were sampled at different rates: compare times, not samples.");
    if (into->cost != part->cost && into->rate && part->rate)
        profile_add_note(into, "Some parts hold the time of waiting threads, and others do not.");
    if (into->rate != part->rate) into->rate = 0;
    if (!profile_has(part, into->cost)) into->cost = ours;
    weight_set unshared = (into->weights ^ part->weights) & WEIGHT_BIT(WEIGHT_RESUMPTIONS);
    if (unshared)
        profile_add_note(into, "Some parts count each resumption as a call, and have no times of single calls.");
    into->weights = (into->weights | part->weights) & ~unshared;
    return true;
}

static void take_times(struct join *join, const struct profile *part)
{
    struct profile *into = join->into;
    const struct filter *filter = join->filter;
    if (!join->origin) join->origin = part->start;
    if (join->origin) into->start = join->origin + (int64_t)filter->from;
    join->offset = part->start > join->origin ? (uint64_t)(part->start - join->origin) : 0;
    uint64_t end = MIN(join->offset + part->duration, filter->to ? filter->to : PROFILE_LARGEST_AMOUNT - 1);
    if (end > filter->from) into->duration = MAX(into->duration, end - filter->from);
    /* The time split is not stored for each sample, so it cannot be filtered. */
    for (int kind = 0; kind < TIME_KIND_COUNT && !filter_drops_samples(filter); kind++)
        into->split[kind] = MIN(into->split[kind] + part->split[kind], PROFILE_LARGEST_AMOUNT - 1);
}

static uint32_t join_process(struct join *join, const struct profile_process *process)
{
    struct profile *into = join->into;
    const char *host = profile_string(into, process->host), *command = profile_string(into, process->command);
    uint64_t identity[] = {(uintptr_t)host, (uintptr_t)command, (uint32_t)process->pid, (uint32_t)process->rank};
    uint64_t key = map_hash(identity, sizeof identity, 0);
    uintptr_t number = map_get(&join->process_index, key);
    if (!number || join->process_ends.items[number - 1] > join->offset) {
        uint32_t parent = process->parent == PROCESS_NONE ? PROCESS_NONE : join->processes[process->parent];
        command = take_command(into, join->part, command, command_line_strip);
        VEC_PUSH(&into->processes, (struct profile_process){process->pid, parent, command, host, process->rank});
        VEC_PUSH(&join->process_ends, 0);
        number = into->processes.count;
        map_put(&join->process_index, key, number);
    }
    join->process_ends.items[number - 1] = join->offset + join->part->duration;
    return (uint32_t)number - 1;
}

/* The kernel reuses the id of a thread that has ended, except that of a process's first thread. */
static bool can_be_same(const struct profile_thread *known, const struct profile_thread *thread, int32_t pid)
{
    return strcmp(known->name, thread->name) == 0 || (thread->tid == pid && (!*known->name || !*thread->name));
}

/* An id that appears twice in one part, or again under another name, belongs to a different thread. */
static uint32_t join_thread(struct join *join, const struct profile_thread *thread)
{
    uint32_t process = join->processes[thread->process];
    uint64_t key = MAP_PAIR(process, thread->tid);
    uintptr_t number = map_get(&join->part_threads, key) ? 0 : map_get(&join->thread_index, key);
    map_put(&join->part_threads, key, true);
    struct profile_thread *known = number ? &join->into->threads.items[number - 1] : NULL;
    if (known && can_be_same(known, thread, join->into->processes.items[process].pid)) {
        if (*thread->name) known->name = profile_string(join->into, thread->name);
        return (uint32_t)number - 1;
    }
    uint32_t id = profile_add_thread(join->into, process, thread->tid, thread->name);
    VEC_PUSH(&join->thread_times, 0);
    map_put(&join->thread_index, key, id + 1);
    return id;
}

static void take_threads(struct join *join, const struct profile *part)
{
    _Static_assert((uint32_t)LEFT_OUT == (uint32_t)PROCESS_NONE,
                   "the child of a process that is left out has no parent");
    for (size_t id = 0; id < part->processes.count; id++) {
        const struct profile_process *process = &part->processes.items[id];
        join->processes[id] = filter_takes_process(join->filter, process) ? join_process(join, process) : LEFT_OUT;
    }
    map_clear(&join->part_threads);
    for (size_t id = 0; id < part->threads.count; id++) {
        const struct profile_thread *thread = &part->threads.items[id];
        bool taken = join->processes[thread->process] != LEFT_OUT && filter_takes_thread(join->filter, thread);
        join->threads[id] = taken ? join_thread(join, thread) : LEFT_OUT;
    }
}

bool join_begin(struct join *join, const struct profile *part, struct error *error)
{
    if (!join->part_count++) take_first_facts(join, part);
    if (!take_more_facts(join->into, part, error)) return false;
    take_times(join, part);
    join->part = part;
    join->processes = alloc_zeroed(part->processes.count, sizeof *join->processes);
    join->threads = alloc_zeroed(part->threads.count, sizeof *join->threads);
    join->frames = alloc_zeroed(part->frames.count, sizeof *join->frames);
    join->stacks = alloc_zeroed(part->stacks.count, sizeof *join->stacks);
    join->stacks[STACK_EMPTY] = (struct joined_stack){.known = true, .wanted = !join->filter->only.count};
    take_threads(join, part);
    return true;
}

static struct joined_stack extend(struct join *join, struct joined_stack stack, uint32_t frame_id)
{
    const struct frame *frame = &join->part->frames.items[frame_id];
    const struct filter *filter = join->filter;
    stack.wanted = stack.wanted || filter_names_frame(&filter->only, frame);
    stack.excluded = stack.excluded || filter_names_frame(&filter->excluded, frame);
    stack.shortened = stack.id != STACK_EMPTY && filter_hides_frame(filter, frame);
    if (stack.shortened) return stack;
    if (!join->frames[frame_id]) join->frames[frame_id] = profile_frame(join->into, frame) + 1;
    stack.id = profile_stack(join->into, stack.id, join->frames[frame_id] - 1);
    return stack;
}

static struct joined_stack join_stack(struct join *join, uint32_t id)
{
    const struct stack *stacks = join->part->stacks.items;
    for (uint32_t stack = id; !join->stacks[stack].known; stack = stacks[stack].parent) VEC_PUSH(&join->path, stack);
    while (join->path.count) {
        uint32_t stack = join->path.items[--join->path.count];
        join->stacks[stack] = extend(join, join->stacks[stacks[stack].parent], stacks[stack].frame);
    }
    return join->stacks[id];
}

/* Converts a time in the part to a time in the joined profile. Returns false if the filter leaves it out. */
static bool place_in_time(const struct join *join, uint64_t *time)
{
    const struct filter *filter = join->filter;
    if (*time == TIME_NONE) return !filter->from && !filter->to;
    uint64_t moment = join->offset + *time;
    *time = MIN(moment - filter->from, join->into->duration);
    return moment >= filter->from && (!filter->to || moment < filter->to);
}

static bool add_to_totals(struct join *join, struct profile_entry *sample)
{
    uint64_t *samples = &sample->weights[WEIGHT_SAMPLES];
    if (join->sample_factor > 1)
        *samples = *samples < PROFILE_LARGEST_AMOUNT / join->sample_factor ? *samples * join->sample_factor
                                                                           : PROFILE_LARGEST_AMOUNT;
    for (enum weight weight = 0; weight < WEIGHT_COUNT && !join->overflowed; weight++)
        join->overflowed = (join->totals[weight] += sample->weights[weight]) >= PROFILE_LARGEST_AMOUNT;
    return !join->overflowed;
}

/* Converts a sample of the part to the joined profile's ids and time. Returns false if it is left out. */
static bool translate(struct join *join, uint64_t *time, struct profile_entry *sample)
{
    join->samples_seen++;
    join->samples_timed += *time != TIME_NONE;
    uint32_t thread = join->threads[sample->thread];
    if (thread == LEFT_OUT || !place_in_time(join, time)) return false;
    struct joined_stack stack = join_stack(join, sample->stack);
    if (!stack.wanted || stack.excluded || !add_to_totals(join, sample)) return false;

    sample->thread = thread;
    sample->stack = stack.id;
    /* These weights describe the hidden frame itself, so they do not pass to its caller. */
    for (weight_set own = stack.shortened ? INSTRUCTION_KIND_WEIGHTS | PER_CALL_WEIGHTS : 0; own; own &= own - 1)
        sample->weights[__builtin_ctz(own)] = 0;
    if (*time != TIME_NONE) *time = join->thread_times.items[thread] = MAX(*time, join->thread_times.items[thread]);
    return true;
}

void join_add(void *context, struct timed_sample *samples, size_t count)
{
    struct join *join = context;
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&join->stacks[samples[i].entry.stack]);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (translate(join, &samples[i].time, &samples[i].entry) && kept++ != i) samples[kept - 1] = samples[i];
    profile_add_samples(join->into, samples, kept);
}

/* Stated totals stay true only if no sample is filtered out, and if every part has them. */
static void take_stated_totals(struct join *join)
{
    const struct profile *part = join->part;
    join->lacks_stated_totals |= !part->stated_totals.count || filter_drops_samples(join->filter);
    if (join->lacks_stated_totals) {
        if (part->stated_totals.count || join->into->stated_totals.count)
            profile_add_note(join->into, "Totals come from the stacks here, so they are estimates too.");
        join->into->stated_totals.count = 0;
        return;
    }
    VEC_EACH (stated, &part->stated_totals) {
        bool has_caller = stated->caller != ANY_CALLER;
        if (!join->frames[stated->callee] || (has_caller && !join->frames[stated->caller])) continue; /* hidden */
        VEC_PUSH(&join->into->stated_totals,
                 (struct stated_total){has_caller ? join->frames[stated->caller] - 1 : ANY_CALLER,
                                       join->frames[stated->callee] - 1, stated->wall, stated->primitive_calls});
    }
}

void join_end(struct join *join)
{
    VEC_EACH (line, &join->part->source) profile_add_source(join->into, line);
    VEC_EACH (note, &join->part->notes) profile_add_note(join->into, *note);
    take_stated_totals(join);
    VEC_EACH (reading, &join->part->memory) {
        struct memory_reading joined = {reading->time, join->processes[reading->process], reading->bytes};
        if (joined.process != LEFT_OUT && place_in_time(join, &joined.time)) VEC_PUSH(&join->into->memory, joined);
    }
    free(TAKE(join->processes));
    free(TAKE(join->threads));
    free(TAKE(join->frames));
    free(TAKE(join->stacks));
}
