#include "import/input.h"

#include <string.h>
#include <sys/stat.h>

#include "import/importers.h"
#include "util/alloc.h"
#include "util/text.h"

#define READABLE "pyprof reads its own recordings, collapsed stacks and speedscope files"
#define WHITE " \t\r\n"
#define LARGEST_FILE ((size_t)4 << 30)
/* Parsing takes up to 30 times as much memory. */
#define LARGEST_JSON ((size_t)256 << 20)

enum {
    GLANCE = 4096
};

static bool is_json(const char *text)
{
    text += strspn(text, WHITE);
    if (*text != '{' && *text != '[') return false;
    char second = text[1 + strspn(text + 1, WHITE)]; /* a stack may begin with [gc] or {closure} */
    return second == '"' || second == '{' || second == (*text == '{' ? '}' : ']') || !second;
}

/* Says what a file is, where its first bytes show that it is no profile. They end with a zero byte. */
static const char *foreign_kind(byte_buffer *bytes)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"\xff\xfe", "is in UTF-16; save it as UTF-8"},
        {"\xfe\xff", "is in UTF-16; save it as UTF-8"},
        {"\x1f\x8b", "is a pprof file, or compressed with gzip; unpack it if it holds text: " READABLE},
        {"PYPROF\n", "is a recording whose line ends were changed; copy it again, as a binary file"},
        {"PYPROF\r\r", "is a recording whose line ends were changed; copy it again, as a binary file"},
        {"PERFILE2", "is perf's; turn it into collapsed stacks first"},
        {"# callgrind", "is in callgrind format; " READABLE},
        {"<?xml", "is a picture or other XML; " READABLE},
        {"<svg", "is a picture; " READABLE},
        {"<!", "is a web page; " READABLE},
        {"<html", "is a web page; " READABLE},
    };
    if (recording_recognise(cursor_over(bytes->items, bytes->count))) return NULL;
    const char *text = text_skip_mark((char *)bytes->items);
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (text_starts_with(text, kinds[i].magic)) return kinds[i].kind;
    if (!bytes->count) return "is empty; record again";
    return memchr(bytes->items, 0, bytes->count) ? "is a binary file of another kind; " READABLE : NULL;
}

static void read_more(byte_buffer *bytes, FILE *file, size_t size)
{
    VEC_RESERVE(bytes, bytes->count + size + 1);
    bytes->count += fread(bytes->items + bytes->count, 1, size, file);
    bytes->items[bytes->count] = 0;
}

bool input_init(struct input *input, FILE *file, const char *name, struct error *error)
{
    *input = (struct input){.name = name};
    byte_buffer *bytes = &input->bytes;
    read_more(bytes, file, GLANCE);
    const char *foreign = ferror(file) ? NULL : foreign_kind(bytes);
    if (foreign) return error_set(error, "'%s' %s", name, foreign);

    size_t limit = is_json(text_skip_mark((char *)bytes->items)) ? LARGEST_JSON : LARGEST_FILE;
    struct stat status;
    size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    while (size <= limit && bytes->count <= limit && !feof(file) && !ferror(file))
        read_more(bytes, file, size > bytes->count ? size - bytes->count + 1 : bytes->count);
    if (ferror(file)) return error_set(error, "cannot read '%s': %m", name);
    if (size > limit || bytes->count > limit)
        return error_set(error, "'%s' is over the limit of %zu MiB; record in parts, as with --rotate", name,
                         limit >> 20);
    struct cursor whole = cursor_over(bytes->items, bytes->count);
    if (recording_recognise(whole)) input->start = recording_start(whole);
    return true;
}

void input_deinit(struct input *input)
{
    VEC_FREE(&input->bytes);
}

char *input_warning(const struct input *input)
{
    static const char *const faults[] = {
        [RECORDING_WHOLE] = "is whole",
        [RECORDING_CUT] = "is cut short: it is still being written, or pyprof was killed, the disk filled up or a copy "
                          "broke off. All before the cut is shown",
        [RECORDING_DAMAGED] = "is damaged from some point on. All before that is shown; copy it again for the rest",
        [RECORDING_JOINED] = "has more data after its end, which is left out; join recordings with `pyprof merge`",
    };
    return alloc_printf("'%s' %s.", input->name, faults[input->state]);
}

static bool join_recording(struct input *input, struct profile *part, struct join *join, struct error *error)
{
    CLEANUP(recording_reader_deinit) struct recording_reader reader;
    if (!recording_reader_init(&reader, cursor_over(input->bytes.items, input->bytes.count), part, error) ||
        !join_begin(join, part, error))
        return false;
    recording_reader_replay(&reader, join_add, join);
    input->state = reader.state;
    AUTO_FREE char *warning = input_warning(input);
    if (input->state != RECORDING_WHOLE) profile_add_note(part, warning);
    return true;
}

static bool join_text(struct input *input, struct profile *part, struct join *join, struct error *error)
{
    char *text = (char *)input->bytes.items;
    if (strlen(text) < input->bytes.count)
        return error_set(error, "is damaged: it has a zero byte at %zu; copy it again", strlen(text));
    part->title = profile_string(part, input->name);
    if (!(is_json(text_skip_mark(text)) ? speedscope_read(part, text_skip_mark(text), error)
                                        : collapsed_read(part, input, error)))
        return false;
    if (!join_begin(join, part, error)) return false;
    VEC_EACH (span, &part->timeline) {
        struct timed_sample sample = {span->start, {.thread = span->thread, .stack = span->stack}};
        memcpy(sample.entry.weights, span->weights, sizeof span->weights);
        join_add(join, &sample, 1);
    }
    for (size_t i = 0; !part->keeps_timeline && i < part->entries.count; i++)
        join_add(join, &(struct timed_sample){TIME_NONE, part->entries.items[i]}, 1);
    return true;
}

bool input_join(struct input *input, struct join *join, struct error *error)
{
    CLEANUP(profile_deinit) struct profile part;
    profile_init(&part);
    struct error cause;
    bool joined = recording_recognise(cursor_over(input->bytes.items, input->bytes.count))
                      ? join_recording(input, &part, join, &cause)
                      : join_text(input, &part, join, &cause);
    if (!joined) return error_set(error, "'%s' %s", input->name, cause.message);
    join_end(join);
    return !join->overflowed ||
           error_set(error, "with '%s' the weights add up to more than pyprof can count; report fewer files",
                     input->name);
}
