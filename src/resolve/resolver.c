#include "resolve/resolver.h"

#include <string.h>

#include "resolve/origin.h"
#include "util/alloc.h"

enum {
    NOT_IN_PROFILE = UINT32_MAX
};

/* A process or thread is added to the profile only once something refers to it. */
struct live_process {
    int32_t pid, parent;
    char *command;
    uint32_t id, all_threads; /* in the profile: its own id, and that of the thread that stands for all its threads */
    struct maps code;         /* its executable mappings, which a child inherits */
    struct address_space *space;
    bool space_outdated; /* updated late, because most children call exec or end before their first sample */
    struct map threads;  /* by tid */

    /* As the sampler last saw them. */
    struct process_root root;
    char *folder;
};

struct live_thread {
    uint32_t id;
    struct built_stack latest;
};

void resolver_init(struct resolver *resolver, struct profile *profile, enum native_mode mode, bool separate_threads)
{
    *resolver =
        (struct resolver){.profile = profile, .separate_threads = separate_threads, .modules = module_set_create()};
    stack_builder_init(&resolver->builder, profile, mode);
}

static void destroy_process(struct live_process *process)
{
    MAP_EACH (slot, &process->threads) free(slot->pointer);
    map_deinit(&process->threads);
    maps_deinit(&process->code);
    address_space_destroy(process->space);
    free(process->command);
    free(process->folder);
    free(process);
}

void resolver_deinit(struct resolver *resolver)
{
    MAP_EACH (slot, &resolver->processes)
        if (slot->pointer != resolver->first) destroy_process(slot->pointer);
    if (resolver->first) destroy_process(resolver->first);
    map_deinit(&resolver->processes);
    VEC_FREE(&resolver->ended_threads);
    VEC_FREE(&resolver->spare_threads);
    maps_deinit(&resolver->incoming);
    pauses_deinit(&resolver->pauses);
    sources_deinit(&resolver->sources);
    stack_builder_deinit(&resolver->builder);
    module_set_destroy(resolver->modules);
}

static struct live_process *process_of(struct resolver *resolver, int32_t pid)
{
    struct live_process *process = map_get_pointer(&resolver->processes, (uint64_t)pid);
    if (process) return process;
    process = alloc_zeroed(1, sizeof *process);
    *process = (struct live_process){.pid = pid,
                                     .id = NOT_IN_PROFILE,
                                     .all_threads = NOT_IN_PROFILE,
                                     .space = address_space_create(resolver->modules, pid)};
    map_put_pointer(&resolver->processes, (uint64_t)pid, process);
    if (!resolver->first) resolver->first = process;
    return process;
}

/* Adds the process to the profile if need be, and before it those of its ancestors that are still running. */
static uint32_t profile_id_of_process(struct resolver *resolver, struct live_process *process)
{
    while (process->id == NOT_IN_PROFILE) {
        struct live_process *oldest = process, *parent;
        for (size_t depth = 0; (parent = map_get_pointer(&resolver->processes, (uint64_t)oldest->parent)) &&
                               parent->id == NOT_IN_PROFILE && depth < resolver->processes.count;
             depth++)
            oldest = parent;
        oldest->id =
            origin_add_process(resolver->profile, oldest->pid, parent ? parent->id : PROCESS_NONE, oldest->command);
    }
    return process->id;
}

static uint32_t add_thread(struct resolver *resolver, uint32_t process, int32_t tid)
{
    if (!resolver->spare_threads.count) return profile_add_thread(resolver->profile, process, tid, "");
    uint32_t id = resolver->spare_threads.items[--resolver->spare_threads.count];
    resolver->profile->threads.items[id] = (struct profile_thread){process, tid, ""};
    return id;
}

void resolver_recycle_threads(struct resolver *resolver, size_t count)
{
    uint32_t *ended = resolver->ended_threads.items;
    for (size_t i = 0; i < count; i++) VEC_PUSH(&resolver->spare_threads, ended[i]);
    resolver->ended_threads.count -= count;
    if (count) memmove(ended, ended + count, resolver->ended_threads.count * sizeof *ended);
}

void resolver_drop_stacks(struct resolver *resolver)
{
    VEC(uint32_t *) kept = {0};
    MAP_EACH (process, &resolver->processes)
        MAP_EACH (thread, &((struct live_process *)process->pointer)->threads)
            VEC_PUSH(&kept, &((struct live_thread *)thread->pointer)->latest.stack);
    profile_drop_stacks(resolver->profile, kept.items, kept.count);
    sources_forget_stacks(&resolver->sources);
    VEC_FREE(&kept);
}

/* With separate threads, this extra thread holds only [unsampled]. */
static uint32_t profile_id_of_all_threads(struct resolver *resolver, struct live_process *process)
{
    if (process->all_threads == NOT_IN_PROFILE)
        process->all_threads = profile_add_thread(resolver->profile, profile_id_of_process(resolver, process), 0,
                                                  resolver->separate_threads ? PROFILE_UNSAMPLED_THREAD : "");
    return process->all_threads;
}

static uint32_t profile_id_of_new_thread(struct resolver *resolver, struct live_process *process, int32_t tid)
{
    return resolver->separate_threads ? add_thread(resolver, profile_id_of_process(resolver, process), tid)
                                      : profile_id_of_all_threads(resolver, process);
}

static struct live_thread *thread_of(struct resolver *resolver, struct record_task task)
{
    struct live_process *process = process_of(resolver, task.pid);
    struct live_thread *thread = map_get_pointer(&process->threads, (uint64_t)task.tid);
    if (thread) return thread;
    thread = alloc_zeroed(1, sizeof *thread);
    thread->id = profile_id_of_new_thread(resolver, process, task.tid);
    map_put_pointer(&process->threads, (uint64_t)task.tid, thread);
    return thread;
}

static void inherit(struct live_process *process, const struct live_process *parent)
{
    if (parent->command) process->command = alloc_string(parent->command);
    VEC_EACH (mapping, &parent->code.mappings) maps_append(&process->code, mapping);
    process->space_outdated = true;
}

static void take_process(struct resolver *resolver, const struct record *record)
{
    const struct record_process *body = (const void *)record->body;
    struct live_process *process = process_of(resolver, body->pid);
    process->parent = body->parent;
    const struct live_process *parent = map_get_pointer(&resolver->processes, (uint64_t)body->parent);
    if (resolver->copies_source && !process->command) sources_add_process(&resolver->sources, body->pid, NULL, NULL);
    if (!process->command && parent) inherit(process, parent);
    size_t size = record->size - sizeof *body;
    if (size || !process->command)
        free(EXCHANGE(process->command, alloc_check(strndup((const char *)(body + 1), size))));
    if (process->id != NOT_IN_PROFILE)
        resolver->profile->processes.items[process->id].command = profile_command(resolver->profile, process->command);
}

static void take_root(struct resolver *resolver, const struct record *record)
{
    const struct process_root *root = (const void *)record->body;
    struct live_process *process = process_of(resolver, root->pid);
    size_t size = record->size - sizeof *root;
    process->root = *root;
    free(EXCHANGE(process->folder, size ? alloc_check(strndup((const char *)(root + 1), size)) : NULL));
    address_space_set_root(process->space, root);
}

static void take_mapping(struct resolver *resolver, const struct record_mapping *body)
{
    maps_append(&resolver->incoming,
                &(struct mapping){body->start, body->end, body->offset, body->device, body->inode, .executable = true,
                                  .path = (const char *)(body + 1), .stamp = {body->file_stamp, body->head_stamp}});
}

static struct address_space *space_of(struct live_process *process)
{
    if (EXCHANGE(process->space_outdated, false)) address_space_update(process->space, &process->code);
    return process->space;
}

static void take_maps_end(struct resolver *resolver, const struct record_task *task)
{
    struct live_process *process = process_of(resolver, task->pid);
    maps_deinit(&process->code);
    process->code = EXCHANGE(resolver->incoming, (struct maps){0});
    process->space_outdated = true;
    space_of(process); /* opens the files while they exist */
}

static void list_python(struct resolver *resolver, process_id pid)
{
    for (size_t i = 0; i < resolver->python_count; i++)
        if (resolver->pythons[i] == pid) return;
    if (resolver->python_count < RESOLVER_LISTED_PYTHONS) resolver->pythons[resolver->python_count++] = pid;
}

static void take_runtime(struct resolver *resolver, const struct record_runtime *body)
{
    const struct live_process *process = process_of(resolver, body->pid);
    struct site *site = address_space_site(process->space, body->code);
    if (site) native_names_add_interpreter(&resolver->builder.native, site->module);
    if (resolver->copies_source) sources_add_process(&resolver->sources, body->pid, &process->root, process->folder);
    list_python(resolver, body->pid);
    if (resolver->version) return;
    resolver->version = body->version;
    resolver->free_threaded = body->free_threaded;
}

static void take_name(struct resolver *resolver, const struct record *record)
{
    const struct record_task *task = (const void *)record->body;
    uint32_t id = thread_of(resolver, *task)->id;
    if (resolver->separate_threads) profile_name_thread(resolver->profile, id, task + 1, record->size - sizeof *task);
}

static void take_snapshot(struct resolver *resolver, const struct snapshot *snapshot)
{
    thread_of(resolver, (struct record_task){snapshot->pid, snapshot->tid})->latest =
        stack_builder_build(&resolver->builder, space_of(process_of(resolver, snapshot->pid)), snapshot);
}

static struct profile_entry make_entry(const struct resolver *resolver, uint32_t thread, uint32_t stack,
                                       struct sample_weights weights)
{
    uint64_t wall = profile_has(resolver->profile, WEIGHT_WALL) ? weights.wall : 0;
    return (struct profile_entry){
        thread, stack, {[WEIGHT_SAMPLES] = weights.samples, [WEIGHT_CPU] = weights.cpu, [WEIGHT_WALL] = wall}};
}

static bool is_paused(const struct resolver *resolver, int32_t pid, int64_t time)
{
    return pauses_hold(&resolver->pauses, pid, time) ||
           (resolver->pauses_together && pauses_hold(&resolver->pauses, resolver->first->pid, time));
}

static void add_sample(struct resolver *resolver, int64_t time, const struct profile_entry *entry)
{
    if (resolver->copies_source) sources_copy_sample(&resolver->sources, resolver->profile, entry);
    profile_add_sample(resolver->profile, time > resolver->origin ? (uint64_t)(time - resolver->origin) : 0, entry);
}

static enum time_kind kind_of_time(const struct built_stack *built, struct wait_reason wait)
{
    switch (wait.kind) {
    case WAIT_NONE: return built->work;
    case WAIT_GIL: return TIME_GIL;
    case WAIT_IO: return TIME_IO;
    default: return TIME_OTHER_WAIT;
    }
}

static void add_instruction_weight(struct profile_entry *entry, enum instruction_kind kind)
{
    static const enum weight weights[] = {[INSTRUCTION_VECTOR] = WEIGHT_VECTOR,
                                          [INSTRUCTION_SCALAR] = WEIGHT_SCALAR,
                                          [INSTRUCTION_MEMORY] = WEIGHT_MEMORY};
    if (kind != INSTRUCTION_OTHER) entry->weights[weights[kind]] = entry->weights[WEIGHT_SAMPLES];
}

static void take_sample(struct resolver *resolver, const struct record_sample *sample)
{
    if (is_paused(resolver, sample->task.pid, sample->time)) return;
    const struct live_thread *thread = thread_of(resolver, sample->task);
    struct profile_entry entry = make_entry(resolver, thread->id, thread->latest.stack, sample->weights);
    if (thread->latest.holds_gil) entry.weights[WEIGHT_GIL] = sample->weights.samples;
    resolver->builder.native.taken_after = sample->time;
    struct wait_reason wait = sample->wait;
    if (wait.kind == WAIT_LOCK && thread->latest.takes_gil) wait.kind = WAIT_GIL;
    if (wait.kind == WAIT_NONE)
        add_instruction_weight(&entry, thread->latest.instruction);
    else
        entry.stack =
            profile_stack(resolver->profile, entry.stack, markers_wait_frame(&resolver->builder.markers, wait));
    resolver->profile->split[kind_of_time(&thread->latest, wait)] += sample->weights.wall;
    add_sample(resolver, sample->time, &entry);
}

static void take_unsampled(struct resolver *resolver, const struct record_sample *sample)
{
    if (!resolver->first || is_paused(resolver, resolver->first->pid, sample->time)) return;
    uint32_t frame = markers_frame(&resolver->builder.markers, MARKER_UNSAMPLED);
    struct profile_entry entry = make_entry(resolver, profile_id_of_all_threads(resolver, resolver->first),
                                            profile_stack(resolver->profile, STACK_EMPTY, frame), sample->weights);
    add_sample(resolver, sample->time, &entry);
}

static void take_task(struct resolver *resolver, const struct record *record)
{
    const struct record_async_task *task = (const void *)record->body;
    if (is_paused(resolver, task->task.pid, task->time)) return;
    struct profile_entry entry = make_entry(resolver, thread_of(resolver, task->task)->id,
                                            stack_builder_build_task(&resolver->builder, record), task->weights);
    add_sample(resolver, task->time, &entry);
}

static void list_ended_thread(struct resolver *resolver, const struct live_thread *thread)
{
    if (thread && resolver->separate_threads) VEC_PUSH(&resolver->ended_threads, thread->id);
}

static void take_exit(struct resolver *resolver, const struct record_task *task)
{
    struct live_process *process = process_of(resolver, task->pid);
    if (task->tid) {
        AUTO_FREE struct live_thread *thread = map_get_pointer(&process->threads, (uint64_t)task->tid);
        list_ended_thread(resolver, thread);
        map_remove(&process->threads, (uint64_t)task->tid);
    } else {
        MAP_EACH (slot, &process->threads) list_ended_thread(resolver, slot->pointer);
        map_remove(&resolver->processes, (uint64_t)task->pid);
        pauses_forget(&resolver->pauses, task->pid);
        sources_remove_process(&resolver->sources, task->pid);
        if (process != resolver->first) destroy_process(process);
    }
}

void resolver_take(struct resolver *resolver, const struct record *record)
{
    const void *body = record->body;
    switch ((enum record_type)record->type) {
    case RECORD_PROCESS: take_process(resolver, record); break;
    case RECORD_ROOT: take_root(resolver, record); break;
    case RECORD_MAPPING: take_mapping(resolver, body); break;
    case RECORD_MAPS_END: take_maps_end(resolver, body); break;
    case RECORD_RUNTIME: take_runtime(resolver, body); break;
    case RECORD_CODE: python_names_add(&resolver->builder.python, record); break;
    case RECORD_NAME: take_name(resolver, record); break;
    case RECORD_SNAPSHOT: take_snapshot(resolver, body); break;
    case RECORD_SAMPLE: take_sample(resolver, body); break;
    case RECORD_UNSAMPLED: take_unsampled(resolver, body); break;
    case RECORD_TASK: take_task(resolver, record); break;
    case RECORD_EXIT: take_exit(resolver, body); break;
    }
}
