#include "import/input.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistr.h>

#include "import/decode.h"
#include "import/recognise.h"
#include "profile/recording/reader.h"
#include "util/alloc.h"
#include "util/text.h"

#define LARGEST_FILE ((size_t)4 << 30)
/* Parsing takes up to 30 times as much memory. */
#define LARGEST_JSON ((size_t)256 << 20)

enum {
    HEAD_SIZE = 4096
};

static void read_more(byte_buffer *bytes, FILE *file, size_t size)
{
    VEC_RESERVE(bytes, bytes->count + size + 1);
    bytes->count += fread(bytes->items + bytes->count, 1, size, file);
    bytes->items[bytes->count] = 0;
}

static bool check_size(size_t size, enum input_format format, struct error *error)
{
    size_t limit = format == FORMAT_JSON ? LARGEST_JSON : LARGEST_FILE;
    return size <= limit ||
           error_set(error, "is over the limit of %zu MiB; record in parts, as with --rotate", limit >> 20);
}

static bool read_file(byte_buffer *bytes, FILE *file, struct error *error)
{
    read_more(bytes, file, HEAD_SIZE);
    if (ferror(file)) return error_set(error, "cannot be read: %m");
    struct recognition head = recognise(bytes);
    if (head.refusal) return error_set(error, "%s", head.refusal);

    struct stat status;
    size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    if (!check_size(size, head.format, error)) return false;
    while (!feof(file)) {
        read_more(bytes, file, size > bytes->count ? size - bytes->count + 1 : bytes->count);
        if (ferror(file)) return error_set(error, "cannot be read: %m");
        if (!check_size(bytes->count, head.format, error)) return false;
    }
    return true;
}

/* The count in a line that was cut may lack digits. */
static void drop_last_line(struct import *import, byte_buffer *text)
{
    while (text->count && text->items[text->count - 1] != '\n') text->items[--text->count] = 0;
    import_warn(import, "is cut short. Everything before the cut is shown");
}

static bool read_text(struct import *import, const byte_buffer *bytes, const char *json, struct error *error)
{
    const char *text = text_skip_bom((char *)bytes->items);
    if (u8_check(bytes->items, bytes->count))
        import_warn(import, "is not all UTF-8, so some characters show as U+FFFD; save it as UTF-8");
    return json ? speedscope_read(import, text, json, error) : collapsed_read(import, text, error);
}

/* Takes the bytes of a recording, and imports any other. */
static bool interpret(struct input *input, byte_buffer *bytes, struct error *error)
{
    struct import *import = &input->import;
    bool is_cut = false;
    if (decode_is_gzip(cursor_over(bytes->items, bytes->count)) && !decode_gzip(bytes, &is_cut, error)) return false;
    if (decode_is_utf16(cursor_over(bytes->items, bytes->count)) && !decode_utf16(bytes, error)) return false;
    struct recognition found = recognise(bytes);
    if (!check_size(bytes->count, found.format, error)) return false;
    if (is_cut && found.format != FORMAT_COLLAPSED && found.format != FORMAT_RECORDING)
        return error_set(error, "is a gzip file that is cut short; copy it again");

    struct cursor file = cursor_over(bytes->items, bytes->count);
    switch (found.format) {
    case FORMAT_RECORDING: input->recording = EXCHANGE(*bytes, (byte_buffer){0}); return true;
    case FORMAT_PSTATS: return pstats_read(import, file, error);
    case FORMAT_PPROF: return pprof_read(import, file, error);
    case FORMAT_JSON:
    case FORMAT_COLLAPSED:
        if (is_cut) drop_last_line(import, bytes);
        return read_text(import, bytes, found.json, error);
    case FORMAT_FOREIGN: return error_set(error, "%s", found.refusal);
    default: return error_set(error, "is compressed twice; unpack it first");
    }
}

static struct cursor recording_of(const struct input *input)
{
    return cursor_over(input->recording.items, input->recording.count);
}

bool input_init(struct input *input, FILE *file, const char *name, struct error *error)
{
    *input = (struct input){.name = name};
    struct import *import = &input->import;
    struct error cause;
    byte_buffer bytes = {0};
    bool read = read_file(&bytes, file, &cause);
    import_init(import, bytes.count);
    import->profile.title = profile_string(&import->profile, name);
    read = read && interpret(input, &bytes, &cause);
    VEC_FREE(&bytes);
    if (!import->room)
        return error_set(error, "'%s' unpacks past the limit of %d MiB plus %d times its size; record in parts", name,
                         IMPORT_FREE_ROOM >> 20, IMPORT_ROOM_PER_BYTE);
    if (!read) return error_set(error, "'%s' %s", name, cause.message);
    input->start = input->recording.count ? recording_start(recording_of(input)) : import->profile.start;
    return true;
}

void input_deinit(struct input *input)
{
    VEC_FREE(&input->recording);
    import_deinit(&input->import);
    *input = (struct input){.name = input->name};
}

static enum input_result join_recording(struct input *input, struct join *join, struct error *error)
{
    static const char *const faults[] = {
        [RECORDING_CUT] = "is cut short: it is still being written, or pyprof was killed, the disk filled up or a copy "
                          "broke off. Everything before the cut is shown",
        [RECORDING_DAMAGED] =
            "is damaged from some point on. The part before that is shown; copy it again for the rest",
        [RECORDING_JOINED] = "has more data after its end, which is left out; join recordings with `pyprof merge`",
    };
    CLEANUP(profile_deinit) struct profile part;
    profile_init(&part);
    CLEANUP(recording_reader_deinit) struct recording_reader reader;
    if (!recording_reader_init(&reader, recording_of(input), &part, error)) return INPUT_UNREADABLE;
    if (!join_begin(join, &part, error)) return INPUT_CLASHES;
    recording_reader_replay(&reader, join_add, join);
    join_end(join);
    if (reader.state != RECORDING_WHOLE) import_warn(&input->import, "%s", faults[reader.state]);
    input->is_damaged = reader.state != RECORDING_WHOLE && reader.state != RECORDING_CUT;
    return INPUT_JOINED;
}

static enum input_result join_import(const struct import *import, bool first_column, struct join *join,
                                     struct error *error)
{
    const struct profile *part = &import->profile;
    if (!join_begin(join, part, error)) return INPUT_CLASHES;
    VEC_EACH (span, &part->timeline) {
        struct timed_sample sample = {span->start, {.thread = span->thread, .stack = span->stack}};
        memcpy(sample.entry.weights, span->weights, sizeof span->weights);
        join_add(join, &sample, 1);
    }
    const struct profile_entry *entries = first_column ? import->first_column.items : part->entries.items;
    size_t count = first_column ? import->first_column.count : part->entries.count;
    for (size_t i = 0; !part->keeps_timeline && i < count; i++)
        join_add(join, &(struct timed_sample){TIME_NONE, entries[i]}, 1);
    join_end(join);
    return INPUT_JOINED;
}

enum input_result input_join(struct input *input, struct input_choices choices, struct join *join, struct error *error)
{
    struct error cause;
    join->sample_factor = (uint64_t)llround(pow(10, choices.decimals - input->import.decimals));
    enum input_result result = input->recording.count ? join_recording(input, join, &cause)
                                                      : join_import(&input->import, choices.first_column, join, &cause);
    if (result != INPUT_JOINED) error_set(error, "'%s' %s", input->name, cause.message);
    if (!join->overflowed) return result;
    error_set(error, "with '%s' the weights add up to more than pyprof can count; report fewer files", input->name);
    return INPUT_CLASHES;
}
