#include "sampler/target.h"

#include <string.h>

#include "binary/binary.h"
#include "platform/clock.h"
#include "platform/process_root.h"
#include "util/alloc.h"

enum {
    /* Code that is mapped without the loader can be replaced by other code of the same size, which no cheap check
     * shows. So the mappings are also read periodically, for 0.5% of the time. */
    REST_PER_MAPS_READ = 200,
    /* A profile keeps every title, so one that holds a counter is checked only once a second after this many. */
    MOST_PROMPT_TITLES = 32
};

/* A main thread that has exited before the others no longer shows the process's memory. */
static bool read_through_any_thread(struct target *target, struct maps *maps)
{
    target->reader = target->pid;
    if (maps_read(maps, target->reader)) return true;
    VEC_EACH (thread, &target->activity.threads) {
        target->reader = (*thread)->task.tid;
        if (target->reader != target->pid && maps_read(maps, target->reader)) return true;
    }
    return false;
}

static void announce_title(struct target *target)
{
    struct target_title *title = &target->title;
    AUTO_FREE char *command = process_command_line(target->pid);
    uint64_t hash = map_hash(command, strlen(command), 0);
    if (title->changes && (!*command || hash == title->hash)) return; /* it is empty during an exec or exit */
    title->hash = hash;
    title->changes++;
    struct record_process process = {target->pid, target->parent};
    STREAM_WRITE(target->stream, RECORD_PROCESS, STREAM_PART(process), {command, strlen(command)});
}

static void announce_root(const struct target *target)
{
    struct process_root root;
    if (!process_root_read(&root, target->pid)) return;
    AUTO_FREE char *folder = process_root_current_folder(&root);
    STREAM_WRITE(target->stream, RECORD_ROOT, STREAM_PART(root), {folder, folder ? strlen(folder) : 0});
}

void target_announce_maps(const struct target *target, const struct maps *maps)
{
    VEC_EACH (mapping, &maps->mappings) {
        if (!mapping->executable) continue;
        struct record_mapping record = {mapping->start, mapping->end,        mapping->offset,    mapping->device,
                                        mapping->inode, mapping->stamp.file, mapping->stamp.head};
        STREAM_WRITE(target->stream, RECORD_MAPPING, STREAM_PART(record), {mapping->path, strlen(mapping->path) + 1});
    }
    struct record_task task = {.pid = target->pid};
    STREAM_WRITE(target->stream, RECORD_MAPS_END, STREAM_PART(task));
}

static bool has_code(const struct maps *maps, const struct mapping *code)
{
    const struct mapping *there = maps_find(maps, code->start);
    return there && there->executable && maps_same(there, code);
}

static bool has_all_code(const struct maps *maps, const struct maps *of)
{
    VEC_EACH (mapping, &of->mappings)
        if (mapping->executable && !has_code(maps, mapping)) return false;
    return true;
}

static void drop_unloaded_runtimes(struct target *target)
{
    size_t kept = 0;
    VEC_EACH (runtime, &target->runtimes) {
        if (has_code(&target->maps, &runtime->code))
            target->runtimes.items[kept++] = *runtime;
        else
            tstate_index_deinit(&runtime->tstates);
    }
    target->runtimes.count = kept;
}

const struct runtime *target_find_runtime(const struct target *target, uint64_t interpreters)
{
    for (size_t i = 0; target && i < target->runtimes.count; i++)
        if (target->runtimes.items[i].runtime.interpreters == interpreters) return &target->runtimes.items[i].runtime;
    return NULL;
}

void target_add_runtime(struct target *target, const struct runtime *runtime, const struct mapping *code)
{
    if (target_find_runtime(target, runtime->interpreters)) return;
    struct target_runtime added = {.runtime = *runtime, .code = *code};
    added.code.path = "";
    VEC_PUSH(&target->runtimes, added);
    struct record_runtime record = {target->pid, (uint32_t)runtime->layout.version,
                                    (uint32_t)runtime->layout.free_threaded, code->start};
    STREAM_WRITE(target->stream, RECORD_RUNTIME, STREAM_PART(record));
}

static bool find_loader(struct target *target, struct binary *file, const struct mapping *code, uint64_t bias)
{
    if (target->loader.loads || !loader_find(&target->loader, file, bias)) return false;
    target->loader_code = *code;
    target->loader_code.path = "";
    target->load_counts = (struct load_counts){0}; /* those were of the program before an exec */
    target->unloaded_while_read = false;
    return true;
}

/* Looks in a mapping for the loader or an interpreter. */
static void examine_code(struct target *target, const struct mapping *code, bool is_program)
{
    struct binary *file = binary_open(target->reader, code);
    if (!file) return;
    uint64_t bias;
    struct runtime runtime;
    struct error error;
    enum runtime_search search = RUNTIME_ABSENT;
    if (binary_bias(file, code, &bias) && !find_loader(target, file, code, bias))
        search = runtime_find_live(&runtime, file, bias, is_program, target->reader, &error);
    binary_close(file);
    if (search == RUNTIME_FOUND) target_add_runtime(target, &runtime, code);
    if (search == RUNTIME_REFUSED) {
        target->refused = true;
        error_set(&target->refusal, "process %d (%s): %s", target->pid, code->path, error.message);
    }
}

static void forget_code_keys(struct target *target)
{
    map_clear(&target->code_keys);
    os_process_watch_for_exec(&target->activity.process);
}

static void handle_changed_code(struct target *target, const struct maps *old, bool lost_code)
{
    announce_title(target);
    announce_root(target);
    target_announce_maps(target, &target->maps);
    target->main_stack_start = process_stack_start(target->pid);
    drop_unloaded_runtimes(target);
    if (!has_code(&target->maps, &target->loader_code)) target->loader = (struct loader){0};
    forget_code_keys(target);

    bool first = true;
    target->refused = target->refused && !lost_code;
    VEC_EACH (mapping, &target->maps.mappings) {
        if (!mapping->executable || !mapping->inode) continue;
        if (!has_code(old, mapping)) examine_code(target, mapping, first);
        first = false;
    }
}

/* A stamp stays valid until a library is unloaded, since only then can another take its place. */
static void stamp_code(const struct target *target, struct maps *fresh, bool after_unload)
{
    VEC_EACH (mapping, &fresh->mappings) {
        if (!mapping->executable || !mapping->inode) continue;
        const struct mapping *old = maps_find(&target->maps, mapping->start);
        if (old) mapping->stamp = old->stamp;
        bool is_in_place = has_code(&target->maps, mapping);
        if (is_in_place && !after_unload) continue;
        struct mapping_stamp stamp = binary_stamp(target->reader, mapping);
        bool is_only_deleted = is_in_place && !stamp.file && stamp.head == mapping->stamp.head;
        if (!is_only_deleted) mapping->stamp = stamp;
    }
}

void target_read_maps(struct target *target)
{
    int64_t start = clock_now();
    struct maps fresh = {0};
    struct load_counts counts = loader_read_counts(&target->loader, target->reader);
    bool readable = read_through_any_thread(target, &fresh);
    int64_t end = clock_now();
    target->next_maps_check = end + (end - start < MILLISECOND ? end - start : MILLISECOND) * REST_PER_MAPS_READ;
    if (!readable) return;
    target->has_stale_code = false;
    stamp_code(target, &fresh, EXCHANGE(target->load_counts, counts).unloads != counts.unloads);
    struct load_counts after = loader_read_counts(&target->loader, target->reader);
    target->unloaded_while_read = after.loads && after.unloads != counts.unloads;
    struct maps old = EXCHANGE(target->maps, fresh);
    bool lost_code = !has_all_code(&target->maps, &old);
    if (lost_code || !has_all_code(&old, &target->maps)) handle_changed_code(target, &old, lost_code);
    maps_deinit(&old);
}

void target_check_title(struct target *target, int64_t now)
{
    struct target_title *title = &target->title;
    if (now < title->next_check) return;
    uint64_t fingerprint = os_process_title_fingerprint(&target->activity.process);
    if (!fingerprint || EXCHANGE(title->fingerprint, fingerprint) == fingerprint) return;
    if (title->changes >= MOST_PROMPT_TITLES) title->next_check = now + SECOND;
    announce_title(target);
}

void target_check_maps(struct target *target, int64_t now)
{
    target_check_title(target, now);
    /* Without address randomisation, an exec can leave the mappings as they were. */
    if (target->code_keys.count && os_process_may_have_execed(&target->activity.process)) forget_code_keys(target);
    uint64_t fingerprint = os_process_code_fingerprint(&target->activity.process);
    if (EXCHANGE(target->fingerprint, fingerprint) != fingerprint || now >= target->next_maps_check)
        target_read_maps(target);
}

void target_recheck_maps(struct target *target)
{
    struct load_counts now = loader_read_counts(&target->loader, target->reader);
    if (now.loads != target->load_counts.loads || now.unloads != target->load_counts.unloads) target_read_maps(target);
}

bool target_has_maps_of(struct target *target, struct load_counts then)
{
    if (!then.loads) {
        target_recheck_maps(target);
        return true;
    }
    if (then.loads > target->load_counts.loads || then.unloads > target->load_counts.unloads) target_read_maps(target);
    return then.unloads == target->load_counts.unloads && !target->unloaded_while_read;
}

const struct mapping *target_mapping(struct target *target, uint64_t address)
{
    if (!maps_find(&target->maps, address)) target_read_maps(target);
    return maps_find(&target->maps, address);
}

/* A child starts with its parent's code. If it has called exec since, the first look at its mappings shows that. */
static void inherit(struct target *target, const struct target *parent)
{
    VEC_EACH (mapping, &parent->maps.mappings)
        if (mapping->executable) maps_append(&target->maps, mapping);
    VEC_EACH (each, &parent->runtimes)
        VEC_PUSH(&target->runtimes, (struct target_runtime){.runtime = each->runtime, .code = each->code});
    target->main_stack_start = parent->main_stack_start;
    target->loader = parent->loader;
    target->loader_code = parent->loader_code;
    target->load_counts = parent->load_counts;
    target->unloaded_while_read = parent->unloaded_while_read;
    target->refused = parent->refused;
    target->refusal = parent->refusal;
}

struct target *target_create(process_id pid, const struct target *parent, bool is_new, struct stream *stream)
{
    struct target *target = alloc_zeroed(1, sizeof *target);
    *target = (struct target){.pid = pid, .parent = parent ? parent->pid : 0, .stream = stream, .reader = pid};
    target->seems_gone = !activity_init(&target->activity, pid, is_new);
    target->root = parent ? parent->root : pid;
    target->found_at = clock_now();
    target->cpu = (struct target_cpu){
        .counted = target->activity.cpu, .read_at = -1, .reaper = target->parent, .busy_at = target->found_at};
    target->stop_hints.maps = &target->maps;
    if (parent) inherit(target, parent);
    announce_title(target);
    return target;
}

void target_destroy(struct target *target)
{
    struct record_task ended = {.pid = target->pid};
    STREAM_WRITE(target->stream, RECORD_EXIT, STREAM_PART(ended));
    VEC_EACH (runtime, &target->runtimes) tstate_index_deinit(&runtime->tstates);
    VEC_FREE(&target->runtimes);
    activity_deinit(&target->activity);
    maps_deinit(&target->maps);
    map_deinit(&target->code_keys);
    free(target);
}
