#include "resolve/sources.h"

#include <string.h>

#include "platform/clock.h"
#include "resolve/source_file.h"
#include "util/alloc.h"

#define REFRESH_PERIOD (100 * MILLISECOND)

enum {
    MOST_PINNED_ROOTS = 64,
    ROOM_FOR_FILES = 32 << 20,
};

struct source_process {
    struct process_root root;
    char *first_folder, *folder; /* its first and latest current folder, within its root; NULL if unknown */
    int64_t added_at, refreshed_at;
};

static void destroy_process(struct source_process *process)
{
    if (!process) return;
    free(process->first_folder);
    free(process->folder);
    free(process);
}

static void drop_files(struct sources *sources)
{
    MAP_EACH (slot, &sources->files) {
        source_file_deinit(slot->pointer);
        free(slot->pointer);
    }
    map_deinit(&sources->files);
    sources->files = (struct map){0};
    sources->files_size = 0;
}

void sources_deinit(struct sources *sources)
{
    MAP_EACH (slot, &sources->processes) destroy_process(slot->pointer);
    map_deinit(&sources->processes);
    MAP_EACH (slot, &sources->pinned_roots) process_root_unpin(slot->pointer);
    map_deinit(&sources->pinned_roots);
    drop_files(sources);
    map_deinit(&sources->first_texts);
    map_deinit(&sources->stacks_under_other_roots);
    VEC_FREE(&sources->frame_is_done);
    VEC_FREE(&sources->stack_is_done);
}

static void pin_root(struct sources *sources, const struct process_root *root)
{
    if (map_get(&sources->pinned_roots, root->identity) || sources->pinned_roots.count == MOST_PINNED_ROOTS) return;
    map_put_pointer(&sources->pinned_roots, root->identity, process_root_pin(root));
}

/* Returns false if the process has ended. */
static bool refresh(struct sources *sources, struct source_process *process, process_id pid)
{
    process->refreshed_at = clock_now();
    if (!process_root_read(&process->root, pid)) return false;
    if (sources->copies_late && !process->root.is_ours) pin_root(sources, &process->root);
    char *folder = process_root_current_folder(&process->root);
    if (folder) free(EXCHANGE(process->folder, folder));
    if (folder && !process->first_folder) process->first_folder = alloc_string(folder);
    return true;
}

void sources_remove_process(struct sources *sources, process_id pid)
{
    destroy_process(map_get_pointer(&sources->processes, (uint64_t)pid));
    map_remove(&sources->processes, (uint64_t)pid);
}

void sources_add_process(struct sources *sources, process_id pid, const struct process_root *root, const char *folder)
{
    sources_remove_process(sources, pid);
    struct source_process *process = alloc_zeroed(1, sizeof *process);
    process->added_at = clock_date(clock_now());
    if (root) process->root = *root;
    if (!refresh(sources, process, pid) && folder) process->first_folder = alloc_string(folder);
    if (process->root.identity)
        map_put_pointer(&sources->processes, (uint64_t)pid, process);
    else
        destroy_process(process);
}

void sources_refresh_process(struct sources *sources, process_id pid)
{
    struct source_process *process = map_get_pointer(&sources->processes, (uint64_t)pid);
    if (process && clock_now() - process->refreshed_at >= REFRESH_PERIOD) refresh(sources, process, pid);
}

static file_handle open_in_folder(const struct process_root *root, const struct root_pin *pin, const char *folder,
                                  const char *path)
{
    AUTO_FREE char *whole = folder ? alloc_printf("%s/%s", folder, path) : NULL;
    return whole ? process_root_open_pinned(root, pin, whole) : -1;
}

static file_handle open_file(const struct sources *sources, const struct source_process *process, const char *path)
{
    const struct root_pin *pin = map_get_pointer(&sources->pinned_roots, process->root.identity);
    if (*path == '/') return process_root_open_pinned(&process->root, pin, path);
    /* A relative path is usually the script's, and starts in the folder where the program was started. */
    file_handle fd = open_in_folder(&process->root, pin, process->first_folder, path);
    return fd >= 0 ? fd : open_in_folder(&process->root, pin, process->folder, path);
}

/* A date in the future comes from a file server whose clock is wrong, and proves nothing. */
static bool has_changed_since(file_handle fd, int64_t date)
{
    struct file_info info;
    return file_info_of(fd, &info) && info.changed_at > date && info.changed_at <= clock_date(clock_now());
}

/* Processes with the same key would read the same file. */
static uint64_t file_key(const struct source_process *process, const char *path)
{
    const struct file_user *user = &process->root.user;
    uint64_t facts[] = {(uintptr_t)path, process->root.identity, user->uid, user->needs_no_check};
    uint64_t key = map_hash(user->groups, user->group_count * sizeof *user->groups, map_hash(facts, sizeof facts, 0));
    const char *folder = *path != '/' && process->first_folder ? process->first_folder : "";
    return map_hash(folder, strlen(folder), key);
}

static void note_once(bool *is_noted, struct profile *profile, const char *path, const char *text)
{
    if (EXCHANGE(*is_noted, true)) return;
    AUTO_FREE char *note = alloc_printf("%s %s", path, text);
    profile_add_note(profile, note);
}

/* A profile can hold only one text for each line of a path, so it gets a note if the path had several. */
static void compare_with_first(struct sources *sources, struct profile *profile, const char *path,
                               const struct source_file *file)
{
    if (!file->size) return;
    uintptr_t hash = map_hash(file->text, file->size, 0) | 1, first = map_get(&sources->first_texts, (uintptr_t)path);
    if (!first) map_put(&sources->first_texts, (uintptr_t)path, hash);
    if (first && first != hash)
        note_once(&sources->noted_difference, profile, path,
                  "was not the same file for all processes, or at all times. Each line of source is from the first to "
                  "be sampled there, and so for any other such file.");
}

/* The text is kept, so that a function's later lines are from the same version as its first. */
static const struct source_file *file_of(struct sources *sources, struct profile *profile,
                                         struct source_process *process, const char *path)
{
    struct source_file *file = map_get_pointer(&sources->files, file_key(process, path));
    if (file) return file;
    if (!sources->copies_late) refresh(sources, process, process->root.pid);
    uint64_t key = file_key(process, path);
    if ((file = map_get_pointer(&sources->files, key))) return file;

    AUTO_CLOSE file_handle fd = open_file(sources, process, path);
    if (sources->copies_late && has_changed_since(fd, process->added_at)) {
        cleanup_close(&fd);
        note_once(&sources->noted_change, profile, path,
                  "changed during the run, so its source is left out, as is that of any other file that did.");
    }
    if (sources->files_size > ROOM_FOR_FILES) drop_files(sources);
    file = alloc_zeroed(1, sizeof *file);
    source_file_init(file, fd);
    compare_with_first(sources, profile, path, file);
    sources->files_size += sizeof *file + file->size + file->lines.capacity * sizeof *file->lines.items;
    map_put_pointer(&sources->files, key, file);
    return file;
}

static void copy_frame(struct sources *sources, struct profile *profile, struct source_process *process, uint32_t id)
{
    while (sources->frame_is_done.count <= id) VEC_PUSH(&sources->frame_is_done, false);
    const struct frame *frame = &profile->frames.items[id];
    bool is_done = EXCHANGE(sources->frame_is_done.items[id], true);
    if ((is_done && !sources->has_several_roots) || !*frame->file || *frame->file == '<' || frame->line <= 0) return;
    const struct source_file *file = file_of(sources, profile, process, frame->file);
    if (!is_done) source_file_copy_lines(file, frame, profile);
}

/* Returns whether the stack had been seen under this root. Another root may have other files at the same paths. */
static bool mark_stack(struct sources *sources, uint64_t root, uint32_t stack)
{
    if (root == sources->first_root) return EXCHANGE(sources->stack_is_done.items[stack], true);
    sources->has_several_roots = true;
    uint64_t key = map_hash(&root, sizeof root, stack);
    if (map_get(&sources->stacks_under_other_roots, key)) return true;
    map_put(&sources->stacks_under_other_roots, key, true);
    return false;
}

void sources_copy_sample(struct sources *sources, struct profile *profile, const struct profile_entry *sample)
{
    while (sources->stack_is_done.count <= sample->stack) VEC_PUSH(&sources->stack_is_done, false);
    process_id pid = profile->processes.items[profile->threads.items[sample->thread].process].pid;
    struct source_process *process = map_get_pointer(&sources->processes, (uint64_t)pid);
    if (!process) return;
    if (!sources->first_root) sources->first_root = process->root.identity;
    if (process->root.identity == sources->first_root && sources->stack_is_done.items[sample->stack]) return;
    if (!sources->copies_late) sources_refresh_process(sources, pid);
    for (uint32_t id = sample->stack; id != STACK_EMPTY && !mark_stack(sources, process->root.identity, id);
         id = profile->stacks.items[id].parent)
        copy_frame(sources, profile, process, profile->stacks.items[id].frame);
}

void sources_forget_stacks(struct sources *sources)
{
    sources->stack_is_done.count = 0;
    map_clear(&sources->stacks_under_other_roots);
}

void sources_copy_all(struct sources *sources, struct profile *profile)
{
    VEC_EACH (entry, &profile->entries) sources_copy_sample(sources, profile, entry);
}
