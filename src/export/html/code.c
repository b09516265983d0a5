#include "export/html/data.h"

struct source_file {
    struct place place;
    struct map lines; /* from a number to its text */
};

struct source_files {
    VEC(struct source_file) all;
    struct map numbers; /* from an interned path, counted from 1 */
};

/* Each is [name, place, path, first line, kind], and then the mean and the longest call if those are known. */
static void write_functions(struct page_data *data)
{
    struct json *json = &data->json;
    json_open(json, "functions", '[');
    VEC_EACH (function, &data->functions.rows) {
        struct place place = place_of(function->frame, data->options->labels);
        json_open(json, NULL, '[');
        json_string(json, NULL, function->frame->name);
        json_string(json, NULL, place.file);
        json_string(json, NULL, place.path);
        json_integer(json, NULL, function->frame->first_line);
        json_integer(json, NULL, function->frame->kind);
        if (profile_has(data->profile, WEIGHT_RESUMPTIONS) && function->cost.self[WEIGHT_CALLS]) {
            json_unsigned(json, NULL, function_mean_call(&function->cost));
            json_unsigned(json, NULL, function->cost.self[WEIGHT_LONGEST_CALL]);
        }
        json_close(json, ']');
    }
    json_close(json, ']');
}

/* Takes only the lines around the frame, so that what a filter has removed stays out of the page. */
static size_t add_file(struct source_files *files, const struct page_data *data, const struct frame *frame)
{
    if (!map_get(&files->numbers, (uintptr_t)frame->file)) {
        VEC_PUSH(&files->all, (struct source_file){.place = place_of(frame, data->options->labels)});
        map_put(&files->numbers, (uintptr_t)frame->file, files->all.count);
    }
    size_t index = map_get(&files->numbers, (uintptr_t)frame->file) - 1;
    struct line_range range = profile_source_range(frame);
    for (int32_t line = range.first; line < range.end && data->profile->source.count; line++) {
        const char *text = profile_source(data->profile, frame->file, line);
        if (text) map_put_pointer(&files->all.items[index].lines, (uint64_t)line, (void *)text);
    }
    return index;
}

/* Three numbers for each: its function, its file and its line. A function or a file that it lacks is -1. */
static void write_frames(struct page_data *data, struct source_files *files)
{
    json_open(&data->json, "frames", '[');
    VEC_EACH (frame, &data->profile->frames) {
        uint32_t row = data->functions.row_of_frame[frame - data->profile->frames.items];
        bool has_line = row != FUNCTION_NONE && *frame->file && frame->line > 0;
        json_integer(&data->json, NULL, row == FUNCTION_NONE ? -1 : (int64_t)row);
        json_integer(&data->json, NULL, has_line ? (int64_t)add_file(files, data, frame) : -1);
        json_integer(&data->json, NULL, has_line ? frame->line : 0);
    }
    json_close(&data->json, ']');
}

static void write_file(struct json *json, const struct source_file *file)
{
    json_open(json, NULL, '{');
    json_string(json, "name", file->place.file);
    json_string(json, "path", file->place.path);
    json_open(json, "source", '[');
    MAP_EACH (line, &file->lines) {
        json_open(json, NULL, '[');
        json_unsigned(json, NULL, line->key);
        json_string(json, NULL, line->pointer);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void data_write_code(struct page_data *data)
{
    struct source_files files = {0};
    write_functions(data);
    write_frames(data, &files);
    json_open(&data->json, "files", '[');
    VEC_EACH (file, &files.all) {
        write_file(&data->json, file);
        map_deinit(&file->lines);
    }
    json_close(&data->json, ']');
    VEC_FREE(&files.all);
    map_deinit(&files.numbers);
}
