#include "profile/label_table.h"

#include <string.h>

#include "profile/place.h"

void label_table_deinit(struct label_table *table)
{
    VEC_EACH (label, &table->labels) free(label->text);
    VEC_FREE(&table->labels);
    map_deinit(&table->text_index);
    map_deinit(&table->frame_index);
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

uint32_t label_table_thread(struct label_table *table, uint32_t thread)
{
    return intern(table, label_thread(&table->profile->threads.items[thread]), NULL);
}

uint32_t label_table_process(struct label_table *table, uint32_t process)
{
    return intern(table, label_process(&table->profile->processes.items[process]), NULL);
}
