#include "capture/target.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/proc.h"
#include "util/alloc.h"

/* A library can give way to another of the same size, so the mappings are also read unasked, in 0.5% of the time. */
enum {
    REST_PER_MAPS_READ = 200
};

/* A leader that has exited before its threads no longer shows the process's memory. */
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

/* Takes over `new_title`, which may be NULL. */
static void announce_title(const struct target *target, char *new_title)
{
    AUTO_FREE char *command = new_title;
    if (!command) return;
    struct record_process process = {target->pid, target->parent};
    STREAM_WRITE(target->stream, RECORD_PROCESS, STREAM_PART(process), {command, strlen(command)});
}

void target_announce_maps(const struct target *target, const struct maps *maps)
{
    VEC_EACH (mapping, &maps->mappings) {
        if (!mapping->executable) continue;
        struct record_mapping record = {mapping->start, mapping->end, mapping->offset, mapping->device, mapping->inode};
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

void target_add_runtime(struct target *target, const struct runtime *runtime, const struct mapping *code)
{
    VEC_EACH (known, &target->runtimes)
        if (known->runtime.interpreters == runtime->interpreters) return;
    struct target_runtime added = {.runtime = *runtime, .code = *code};
    added.code.path = "";
    VEC_PUSH(&target->runtimes, added);
    struct record_runtime record = {target->pid, (uint32_t)runtime->layout.version,
                                    (uint32_t)runtime->layout.free_threaded, code->start};
    STREAM_WRITE(target->stream, RECORD_RUNTIME, STREAM_PART(record));
}

static void look_for_runtime(struct target *target, const struct mapping *code, bool is_program)
{
    struct elf_file *file = elf_file_open(target->reader, code);
    if (!file) return;
    uint64_t bias;
    struct runtime runtime;
    struct error error;
    enum runtime_search search = elf_file_bias(file, code, &bias)
                                     ? runtime_find_live(&runtime, file, bias, is_program, target->reader, &error)
                                     : RUNTIME_ABSENT;
    elf_file_close(file);
    if (search == RUNTIME_FOUND) target_add_runtime(target, &runtime, code);
    if (search == RUNTIME_REFUSED) {
        target->refused = true;
        error_set(&target->refusal, "process %d (%s): %s", target->pid, code->path, error.message);
    }
}

/* As the kernel counts them, in mm->exec_vm. */
static uint64_t count_code_pages(const struct maps *maps)
{
    uint64_t bytes = 0;
    VEC_EACH (mapping, &maps->mappings)
        if (mapping->executable && !mapping->writable && strcmp(mapping->path, "[vsyscall]") != 0)
            bytes += mapping->end - mapping->start;
    return bytes / (uint64_t)getpagesize();
}

/* Without address randomisation, an exec can leave the mappings as they were. It does end the old memory file. */
static void forget_code_after_exec(struct target *target, bool certain)
{
    char byte;
    if (!certain && (!target->code_keys.count || pread(target->memory_fd, &byte, 1, 0) != 0)) return;
    map_clear(&target->code_keys);
    cleanup_close(&target->memory_fd);
    target->memory_fd = proc_open(target->pid, "mem", O_RDONLY);
}

static void absorb_new_code(struct target *target, const struct maps *old, bool lost_code)
{
    announce_title(target, process_title_read(&target->title));
    target_announce_maps(target, &target->maps);
    uint64_t stack_start = proc_main_stack_start(target->pid);
    if (EXCHANGE(target->main_stack_start, stack_start) != stack_start)
        target->unloaded_at = 0; /* an exec */
    else if (lost_code)
        target->unloaded_at = clock_now();
    else
        target->loaded_at = clock_now();
    drop_unloaded_runtimes(target);
    forget_code_after_exec(target, true);

    bool first = true;
    target->refused = target->refused && !lost_code;
    VEC_EACH (mapping, &target->maps.mappings) {
        if (!mapping->executable || !mapping->inode) continue;
        if (!has_code(old, mapping)) look_for_runtime(target, mapping, first);
        first = false;
    }
}

void target_read_maps(struct target *target)
{
    int64_t start = clock_now();
    struct maps fresh = {0};
    bool readable = read_through_any_thread(target, &fresh);
    int64_t end = clock_now();
    target->next_maps_check = end + (end - start < MILLISECOND ? end - start : MILLISECOND) * REST_PER_MAPS_READ;
    if (!readable) return;
    struct maps old = EXCHANGE(target->maps, fresh);
    target->code_pages = count_code_pages(&target->maps);
    bool lost_code = !has_all_code(&target->maps, &old);
    if (lost_code || !has_all_code(&old, &target->maps)) absorb_new_code(target, &old, lost_code);
    maps_deinit(&old);
}

/* The pages that are mapped and are not data: loading a library changes this, and malloc does not. */
static uint64_t read_fingerprint(const struct target *target)
{
    enum {
        TOTAL = 0,
        DATA = 5
    };
    char text[160], *cursor = text;
    uint64_t fields[DATA + 1];
    if (!proc_reread(target->sizes_fd, text, sizeof text)) return 0;
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) fields[i] = strtoull(cursor, &cursor, 10);
    return fields[TOTAL] - fields[DATA];
}

static bool has_new_fingerprint(struct target *target)
{
    uint64_t fingerprint = read_fingerprint(target);
    return EXCHANGE(target->fingerprint, fingerprint) != fingerprint;
}

void target_check_title(struct target *target, int64_t now)
{
    announce_title(target, process_title_check(&target->title, now));
}

void target_check_maps(struct target *target, int64_t now)
{
    target_check_title(target, now);
    forget_code_after_exec(target, target->memory_fd < 0);
    if (has_new_fingerprint(target) || now >= target->next_maps_check) target_read_maps(target);
}

void target_recheck_maps(struct target *target)
{
    int64_t now = clock_now();
    if ((target->unloaded_at && now - target->unloaded_at < SECOND) ||
        (now - target->loaded_at < SECOND && has_new_fingerprint(target)))
        target_read_maps(target);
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
    target->refused = parent->refused;
    target->refusal = parent->refusal;
}

struct target *target_create(pid_t pid, const struct target *parent, bool newborn, struct stream *stream)
{
    struct target *target = alloc_zeroed(1, sizeof *target);
    *target = (struct target){.pid = pid, .parent = parent ? parent->pid : 0, .stream = stream, .memory_fd = -1};
    target->seems_gone = !activity_init(&target->activity, pid, newborn);
    target->sizes_fd = proc_open(pid, "statm", O_RDONLY);
    if (parent) inherit(target, parent);
    process_title_init(&target->title, pid);
    announce_title(target, process_title_read(&target->title));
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
    process_title_deinit(&target->title);
    cleanup_close(&target->sizes_fd);
    cleanup_close(&target->memory_fd);
    free(target);
}
