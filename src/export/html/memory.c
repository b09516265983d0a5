#include "export/html/data.h"
#include "export/leak_list.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MAX_SERIES = 8,
    SLICES = 1000,
};

struct series {
    uint32_t process;
    uint64_t peak;
    VEC(const struct memory_reading *) readings;
};

static int compare_peaks(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    int order = COMPARE(!a->readings.count, !b->readings.count);
    return order ?: COMPARE(b->peak, a->peak) ?: COMPARE(a->process, b->process);
}

/* Keeps the lowest, the highest and the last reading of each slice of time, so that no peak is lost. */
static void thin(struct series *series)
{
    const struct memory_reading **readings = series->readings.items;
    size_t count = EXCHANGE(series->readings.count, 0);
    uint64_t step = readings[count - 1]->time / SLICES + 1;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t lowest = first, highest = first;
        for (; end < count && readings[end]->time / step <= readings[first]->time / step; end++) {
            if (readings[end]->bytes < readings[lowest]->bytes) lowest = end;
            if (readings[end]->bytes > readings[highest]->bytes) highest = end;
        }
        for (size_t i = first; i < end; i++)
            if (i == lowest || i == highest || i == end - 1) readings[series->readings.count++] = readings[i];
    }
}

static void write_series(struct json *json, const struct profile *profile, struct series *series)
{
    AUTO_FREE char *name = lanes_process_name(&profile->processes.items[series->process]);
    thin(series);
    json_open(json, NULL, '{');
    json_string(json, "name", name);
    json_open(json, "time", '[');
    VEC_EACH (reading, &series->readings) json_unsigned(json, NULL, (*reading)->time);
    json_close(json, ']');
    json_open(json, "bytes", '[');
    VEC_EACH (reading, &series->readings) json_unsigned(json, NULL, (*reading)->bytes);
    json_close(json, ']');
    json_close(json, '}');
}

static void write_leak(struct json *json, const struct leak_item *item)
{
    json_open(json, NULL, '{');
    json_string(json, "headline", item->headline);
    json_open(json, "frames", '[');
    VEC_EACH (frame, &item->frames) {
        json_open(json, NULL, '[');
        json_string(json, NULL, frame->label);
        json_string(json, NULL, frame->source);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_sum(struct json *json, const char *key, const struct leak_sum *sum, const char *owner)
{
    json_open(json, key, '{');
    if (owner) json_string(json, "owner", owner);
    json_unsigned(json, "places", sum->places);
    json_unsigned(json, "bytes", sum->bytes);
    json_unsigned(json, "blocks", sum->blocks);
    json_close(json, '}');
}

static void write_leaks(struct json *json, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(leak_list_deinit) struct leak_list list;
    leak_list_init(&list, profile, options);
    json_open(json, "leaks", '{');
    json_unsigned(json, "bytes", profile_total(profile, WEIGHT_LEAKED));
    json_open(json, "items", '[');
    VEC_EACH (item, &list.items) write_leak(json, item);
    json_close(json, ']');
    write_sum(json, "rest", &list.rest[OWNER_PROGRAM], NULL);
    json_open(json, "apart", '[');
    for (enum leak_owner owner = OWNER_IMPORTS; owner < OWNER_COUNT; owner++)
        if (list.rest[owner].places) write_sum(json, NULL, &list.rest[owner], leak_owner_name(owner));
    json_close(json, ']');
    json_close(json, '}');
}

void data_write_memory(struct page_data *data)
{
    const struct profile *profile = data->profile;
    if (profile_has(profile, WEIGHT_LEAKED)) write_leaks(&data->json, profile, data->options);
    if (!profile->memory.count) return;
    AUTO_FREE struct series *all = alloc_zeroed(profile->processes.count, sizeof *all);
    size_t count = 0;
    VEC_EACH (reading, &profile->memory) {
        struct series *series = &all[reading->process];
        count += !series->readings.count;
        series->process = reading->process;
        series->peak = MAX(series->peak, reading->bytes);
        VEC_PUSH(&series->readings, reading);
    }
    qsort(all, profile->processes.count, sizeof *all, compare_peaks);
    json_open(&data->json, "memory", '{');
    json_unsigned(&data->json, "processes", count);
    json_open(&data->json, "series", '[');
    for (size_t i = 0; i < MIN(count, MAX_SERIES); i++) write_series(&data->json, profile, &all[i]);
    json_close(&data->json, ']');
    json_close(&data->json, '}');
    for (size_t i = 0; i < count; i++) VEC_FREE(&all[i].readings);
}
