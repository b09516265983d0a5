/* Collapsed stacks, with the labels of py-spy (which are also pyprof's), Austin and Tachyon taken apart. */
#include <ctype.h>
#include <string.h>

#include "import/importers.h"
#include "util/alloc.h"
#include "util/text.h"

#define BLANKS " \t\r"
#define DIGITS "0123456789"

struct reader {
    struct profile *profile;
    struct input *input;
    enum weight weight;
    double scale;
    uint64_t total;
    struct map frames, processes, threads; /* by the hash of a label and its parent */
};

/* Cuts `:NUMBER` off the end, and returns the number; or returns -1. */
static int32_t cut_line(char *text)
{
    enum {
        MOST_DIGITS = 9
    };
    char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;
    if (!digits || digits > MOST_DIGITS || colon[1 + digits]) return -1;
    *colon = '\0';
    return (int32_t)strtol(colon + 1, NULL, 10);
}

/* The parenthesis, after a space, that the label's last character closes; or NULL. */
static char *find_place(char *label)
{
    if (!text_ends_with(label, ")")) return NULL;
    size_t depth = 0;
    for (char *at = label + strlen(label) - 1; at > label; at--) {
        depth += *at == ')';
        if (*at == '(' && !--depth) return at[-1] == ' ' && at[1] != ')' ? at : NULL;
    }
    return NULL;
}

static uint32_t parse_frame(struct profile *profile, char *label)
{
    char *place = find_place(label);
    if (place) { /* name (file:line) */
        place[-1] = place[strlen(place) - 1] = '\0';
        int32_t line = cut_line(place + 1);
        return import_frame(profile, label, place + 1, line < 0 ? 0 : line);
    }
    AUTO_FREE char *file = alloc_string(label);
    int32_t line = cut_line(file);
    char *name = strrchr(file, ':');
    if (line < 0 || !name || name == file || name[-1] == ':') return import_frame(profile, label, "", 0);
    *name = '\0'; /* file:name:line */
    return import_frame(profile, name + 1, file, line);
}

static uint32_t frame_of(struct reader *reader, char *label)
{
    uint64_t key = map_hash(label, strlen(label), 0);
    if (!map_get(&reader->frames, key)) map_put(&reader->frames, key, parse_frame(reader->profile, label) + 1);
    return (uint32_t)map_get(&reader->frames, key) - 1;
}

/* If the label is `prefix` and a number, returns what follows. */
static char *after_id(char *label, const char *prefix, int32_t *id)
{
    if (!label || !text_starts_with(label, prefix) || !isdigit((unsigned char)label[strlen(prefix)])) return NULL;
    char *end;
    *id = (int32_t)(strtoull(label + strlen(prefix), &end, 10) & INT32_MAX);
    return end;
}

static uint32_t process_of(struct reader *reader, uint32_t parent, int32_t pid, const char *command)
{
    uint64_t key = map_hash(command, strlen(command), (uint64_t)parent << 32 | (uint32_t)pid);
    if (!map_get(&reader->processes, key))
        map_put(&reader->processes, key, profile_add_process(reader->profile, pid, parent, command) + 1);
    return (uint32_t)map_get(&reader->processes, key) - 1;
}

static uint32_t take_processes(struct reader *reader, char **label, char **rest)
{
    uint32_t process = PROCESS_NONE;
    int32_t pid;
    char *after = after_id(*label, "P", &pid);
    if (after && !*after && *rest && **rest == 'T') {
        process = process_of(reader, process, pid, "");
        *label = strsep(rest, ";");
    }
    while ((after = after_id(*label, "process ", &pid)) && text_starts_with(after, ":\"") &&
           text_ends_with(after + 2, "\"")) {
        after[strlen(after) - 1] = '\0';
        process = process_of(reader, process, pid, after + 2);
        *label = strsep(rest, ";");
    }
    reader->input->shows_processes |= process != PROCESS_NONE;
    return process != PROCESS_NONE ? process : process_of(reader, process, 0, "");
}

/* Returns the thread's name, or NULL if the label is no thread's. */
static const char *parse_thread(char *label, int32_t *tid)
{
    char *after = after_id(label, "thread (", tid);
    if (after && text_starts_with(after, "): ")) return after + strlen("): ");
    if (after && strcmp(after, ")") == 0) return "";
    after = after_id(label, "T", tid); /* the interpreter's number comes first */
    after = after ? after_id(after, ":", tid) : after_id(label, "tid:", tid);
    return after && !*after ? "" : NULL;
}

static uint32_t take_thread(struct reader *reader, char **label, char **rest)
{
    uint32_t process = take_processes(reader, label, rest);
    int32_t tid;
    const char *name = parse_thread(*label, &tid);
    if (name) {
        reader->input->shows_threads = true;
        *label = strsep(rest, ";");
    } else {
        name = "";
        tid = 0;
    }
    uint64_t key = map_hash(name, strlen(name), (uint64_t)process << 32 | (uint32_t)tid);
    if (!map_get(&reader->threads, key))
        map_put(&reader->threads, key, profile_add_thread(reader->profile, process, tid, name) + 1);
    return (uint32_t)map_get(&reader->threads, key) - 1;
}

static void add_stack(struct reader *reader, char *rest, uint64_t weight)
{
    char *label = strsep(&rest, ";");
    struct profile_entry entry = {.thread = take_thread(reader, &label, &rest)};
    for (; label; label = strsep(&rest, ";"))
        if (*label) entry.stack = profile_stack(reader->profile, entry.stack, frame_of(reader, label));
    entry.weights[reader->weight] = weight;
    profile_add_sample(reader->profile, TIME_NONE, &entry);
}

/* Austin counts microseconds, and says of what. */
static void read_comment(struct reader *reader, const char *comment)
{
    const double microsecond = 1e3;
    enum weight weight;
    if (reader->total || !text_starts_with(comment, "# mode: ")) return;
    if (!weight_named(comment + strlen("# mode: "), &weight) || weight_unit(weight) != UNIT_NANOSECONDS) return;
    reader->weight = weight;
    reader->scale = microsecond;
}

static char *trim_end(const char *text, char *end)
{
    while (end > text && strchr(BLANKS, end[-1])) end--;
    *end = '\0';
    return end;
}

static bool read_line(struct reader *reader, char *line, size_t number, struct error *error)
{
    char *end = trim_end(line, line + strlen(line)), *count = end, *parsed;
    if (text_starts_with(line, "# ")) read_comment(reader, line);
    if (!*line || strcmp(line, "#") == 0 || text_starts_with(line, "# ")) return true;
    while (count > line && !strchr(BLANKS, count[-1])) count--;
    double amount = strtod(count, &parsed);
    if (count == line || parsed != end)
        return error_set(error,
                         "is no profile that pyprof reads: line %zu does not end in a space and a count, as "
                         "collapsed stacks do (main;work 12)",
                         number);
    uint64_t weight;
    if (!import_amount(amount, reader->scale, &weight) || (reader->total += weight) >= PROFILE_LARGEST_AMOUNT)
        return error_set(error, "has a count that is negative or too large on line %zu", number);
    trim_end(line, count - 1);
    if (weight) add_stack(reader, line + strspn(line, BLANKS), weight);
    return true;
}

bool collapsed_read(struct profile *profile, struct input *input, struct error *error)
{
    struct reader reader = {.profile = profile, .input = input, .weight = WEIGHT_SAMPLES, .scale = 1};
    char *rest = (char *)input->bytes.items;
    const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
    bool read = true;

    for (size_t number = 1; read && rest; number++)
        read = read_line(&reader, text_skip_mark(strsep(&rest, line_end)), number, error);
    profile->weights = WEIGHT_BIT(reader.weight);
    profile->cost = reader.weight;
    map_deinit(&reader.frames);
    map_deinit(&reader.processes);
    map_deinit(&reader.threads);
    return read;
}
