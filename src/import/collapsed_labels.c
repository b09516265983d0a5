/* The labels of py-spy (which are also pyprof's), Austin and Tachyon, taken apart. Any other label stays as it is. */
#include <string.h>

#include "import/collapsed.h"
#include "util/alloc.h"
#include "util/text.h"

#define HEX_DIGITS DIGITS "abcdefABCDEF"

enum {
    MOST_PIECES = 8 /* that semicolons may cut a frame's label or a thread's name into */
};

struct parser {
    struct import *import;
    char *rest;            /* NULL after the last label */
    bool has_colon_labels; /* the thread's label is Austin's or Tachyon's, so `file:name:line` follows */
};

/* Cuts the text up to `end` off the rest. `end` is a semicolon, or the end of all. */
static char *cut_label(struct parser *parser, const char *end)
{
    char *label = parser->rest, *cut = label + (end - label);
    parser->rest = *cut ? cut + 1 : NULL;
    *cut = '\0';
    return label;
}

/* A semicolon in brackets is part of the label, as in `load (a;b.py:3)` or Rust's `[u8; 32]`. */
static const char *end_of_frame(const char *label)
{
    const char *first_end = strchrnul(label, ';'), *end = first_end;
    if (end > label && end[-1] == ')') return end;
    ptrdiff_t open = collapsed_open_brackets(label, end);
    for (int pieces = 1; open > 0 && *end && pieces < MOST_PIECES; pieces++) {
        const char *piece = end + 1;
        end = strchrnul(piece, ';');
        open += collapsed_open_brackets(piece, end);
    }
    return open ? first_end : end;
}

/* Cuts `:NUMBER` off the end, and returns the number; or returns -1. */
static int32_t cut_line(char *text)
{
    enum {
        MOST_DIGITS = 9
    };
    char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;
    if (!digits || digits > MOST_DIGITS || colon[1 + digits] || colon == text) return -1;
    if (colon[1] == '0' && (digits > 1 || !strpbrk(text, ".<"))) return -1; /* a time of day, perhaps */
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

static bool is_python_file(const char *file)
{
    return text_ends_with(file, ".py") || (*file == '<' && text_ends_with(file, ">"));
}

static uint32_t parse_frame(const struct parser *parser, char *label)
{
    char *place = find_place(label);
    if (place) { /* name (file:line) */
        place[-1] = place[strlen(place) - 1] = '\0';
        int32_t line = cut_line(place + 1);
        return import_frame(parser->import, label, place + 1, line < 0 ? 0 : line, 0);
    }
    AUTO_FREE char *file = alloc_string(label);
    int32_t line = cut_line(file);
    char *name = strrchr(file, ':');
    if (line >= 0 && name && name != file && name[-1] != ':') { /* file:name:line */
        *name = '\0';
        if (parser->has_colon_labels || is_python_file(file))
            return import_frame(parser->import, name + 1, file, line, 0);
    }
    return import_frame(parser->import, label, "", 0, 0);
}

static uint32_t process_of(struct parser *parser, uint32_t parent, uint64_t pid, const char *command)
{
    return import_process(parser->import,
                          (struct profile_process){(int32_t)(pid & INT32_MAX), parent, command, "", RANK_NONE});
}

/* The closing quote: the one before the next process or the thread, or else the last at a label's end. Or NULL. */
static const char *end_of_command(const char *command)
{
    const char *last = NULL;
    uint64_t id;
    for (const char *quote = command; (quote = strchr(quote, '"')); quote++) {
        if (quote[1] && quote[1] != ';') continue;
        last = quote;
        if (quote[1] && (import_process_label(quote + 2, &id) || import_thread_label(quote + 2, &id))) break;
    }
    return last;
}

bool collapsed_is_austins(const char *stack)
{
    const char *after = import_id(stack, "P", &(uint64_t){0});
    return after && text_starts_with(after, ";T") && strspn(after + 2, HEX_DIGITS);
}

static uint32_t take_processes(struct parser *parser)
{
    uint32_t process = PROCESS_NONE;
    uint64_t pid = 0;
    if (collapsed_is_austins(parser->rest)) {
        cut_label(parser, import_id(parser->rest, "P", &pid));
        process = process_of(parser, process, pid, "");
        parser->has_colon_labels = true;
    }
    for (const char *command, *quote;
         (command = import_process_label(parser->rest, &pid)) && (quote = end_of_command(command));) {
        char *label = cut_label(parser, quote + 1);
        label[quote - label] = '\0';
        process = process_of(parser, process, pid, command);
    }
    parser->import->shows_processes |= process != PROCESS_NONE;
    return process != PROCESS_NONE ? process : process_of(parser, process, 0, "");
}

/* Nothing lies between a thread and the frame that Python starts it with, so any label between is part of its name. */
static const char *end_of_thread_name(const char *name)
{
    static const char *const first_frames[] = {"_bootstrap (", "<module> (", "_run_module_as_main (", NULL};
    const char *first_end = strchrnul(name, ';'), *end = first_end;
    for (int pieces = 0; *end && pieces < MOST_PIECES; pieces++) {
        const char *piece = end + 1;
        if (text_starts_with_any(piece, first_frames)) return end;
        end = strchrnul(piece, ';');
        if (end[-1] == ')' || end[-1] == ']' || text_starts_with(piece, "task ")) break;
    }
    return first_end;
}

/* `TTID` or `TINTERPRETER:TID`, in hexadecimal on some systems. Returns the label's end, or NULL. */
static const char *parse_austins_thread(const char *label, uint64_t *tid)
{
    const char *digits = label + 1, *end = digits + strspn(digits, HEX_DIGITS);
    if (*end == ':') {
        digits = end + 1;
        end = digits + strspn(digits, HEX_DIGITS);
    }
    *tid = strtoull(digits, NULL, digits + strspn(digits, DIGITS) == end ? 10 : 16);
    return end > digits ? end : NULL;
}

static uint32_t take_thread(struct parser *parser, uint32_t process)
{
    uint64_t tid = 0;
    if (!parser->rest) return import_thread(parser->import, process, 0, "");
    const char *label = parser->rest, *name = import_thread_label(label, &tid), *end;
    if (name)
        end = *name && *name != ';' ? end_of_thread_name(name) : name;
    else if (*label == 'T' && parser->has_colon_labels)
        end = parse_austins_thread(label, &tid);
    else
        end = import_id(label, "tid:", &tid);
    if (!end || (*end && *end != ';')) return import_thread(parser->import, process, 0, "");
    cut_label(parser, end);
    parser->import->shows_threads = true;
    parser->has_colon_labels = !name;
    return import_thread(parser->import, process, tid, name);
}

struct profile_entry collapsed_parse_stack(struct import *import, struct map *frames, char *labels)
{
    struct parser parser = {.import = import};
    parser.rest = labels;
    struct profile_entry entry = {.thread = take_thread(&parser, take_processes(&parser))};
    while (parser.rest && import->room) {
        char *label = cut_label(&parser, end_of_frame(parser.rest));
        if (!*label) continue;
        uint64_t key = map_hash(label, strlen(label), parser.has_colon_labels);
        if (!map_get(frames, key)) map_put(frames, key, parse_frame(&parser, label) + 1);
        entry.stack = import_stack(import, entry.stack, (uint32_t)map_get(frames, key) - 1);
    }
    return entry;
}
