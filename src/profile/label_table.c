#include "profile/label_table.h"

#include <string.h>

#include "util/alloc.h"

void label_table_deinit(struct label_table *table)
{
    VEC_EACH (label, &table->labels) free(label->text);
    VEC_FREE(&table->labels);
    map_deinit(&table->text_index);
    map_deinit(&table->frame_index);
    map_deinit(&table->first_with_pid);
    map_deinit(&table->ordinals);
    map_deinit(&table->label_uses);
}

/* Takes ownership of `text`. */
static uint32_t intern(struct label_table *table, char *text, const struct frame *frame)
{
    uint64_t key = map_hash(text, strlen(text), 0);
    for (uintptr_t number; (number = map_get(&table->text_index, key)); key++) {
        if (strcmp(table->labels.items[number - 1].text, text) != 0) continue;
        free(text);
        return (uint32_t)number - 1;
    }
    VEC_PUSH(&table->labels, (struct label){.text = text, .frame = frame});
    map_put(&table->text_index, key, table->labels.count);
    return (uint32_t)table->labels.count - 1;
}

static uint32_t intern_frame(struct label_table *table, const struct frame *frame)
{
    uint32_t index = intern(table, label_frame(frame, table->style), frame);
    struct label *label = &table->labels.items[index];
    if (label->frame && place_of(label->frame, table->style).path != place_of(frame, table->style).path)
        label->several_paths = true;
    return index;
}

uint32_t label_table_frame(struct label_table *table, uint32_t frame)
{
    uintptr_t number = map_get(&table->frame_index, frame);
    if (!number) {
        number = intern_frame(table, &table->profile->frames.items[frame]) + 1;
        map_put(&table->frame_index, frame, number);
    }
    return (uint32_t)number - 1;
}

/* A process that runs another command, or changes its title, can appear twice. This returns the same id for both. */
static uint32_t original_of(struct label_table *table, uint32_t id)
{
    const struct profile_process *processes = table->profile->processes.items, *process = &processes[id];
    uint64_t key = map_hash(process->host, strlen(process->host), (uint32_t)process->pid);
    if (!map_get(&table->first_with_pid, key)) map_put(&table->first_with_pid, key, id + 1);
    uint32_t first = (uint32_t)map_get(&table->first_with_pid, key) - 1;
    return strcmp(processes[first].command, process->command) != 0 ? first : id;
}

/* Returns `name` on the heap, with a number after it if another process has used `label`. Frees `label`. */
static char *distinct_name(struct label_table *table, char *label, const char *name, uint32_t process)
{
    uint64_t label_key = map_hash(label, strlen(label), 0), key = map_hash(&process, sizeof process, label_key);
    free(label);
    if (!map_get(&table->ordinals, key)) {
        map_put(&table->label_uses, label_key, map_get(&table->label_uses, label_key) + 1);
        map_put(&table->ordinals, key, map_get(&table->label_uses, label_key));
    }
    size_t ordinal = map_get(&table->ordinals, key);
    return ordinal == 1 ? alloc_string(name) : alloc_printf("%s%s#%zu", name, *name ? " " : "", ordinal);
}

uint32_t label_table_thread(struct label_table *table, uint32_t thread)
{
    struct profile_thread shown = table->profile->threads.items[thread];
    AUTO_FREE char *name = distinct_name(table, label_thread(&shown), shown.name, original_of(table, shown.process));
    if (shown.tid) shown.name = name;
    return intern(table, label_thread(&shown), NULL);
}

uint32_t label_table_process(struct label_table *table, uint32_t process)
{
    struct profile_process shown = table->profile->processes.items[process];
    AUTO_FREE char *command = distinct_name(table, label_process(&shown), shown.command, process);
    shown.command = command;
    return intern(table, label_process(&shown), NULL);
}
