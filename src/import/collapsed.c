/*
 * Collapsed stacks. What the numbers at a line's end mean shows only in the file as a whole, so a first pass scans it
 * and a second reads it.
 */
#include "import/collapsed.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "profile/amount.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

enum {
    MOST_COLUMNS = 3,
    QUOTED_LENGTH = 60,
};

/* All but the first are Austin's modes. */
enum mode {
    MODE_COUNTS,
    MODE_WALL,
    MODE_CPU,
    MODE_MEMORY,
    MODE_FULL,
};

static const struct {
    const char *name;
    enum weight weight;
    double scale;
} modes[] = {
    [MODE_COUNTS] = {"", WEIGHT_SAMPLES, 1},  [MODE_WALL] = {"wall", WEIGHT_WALL, 1e3},
    [MODE_CPU] = {"cpu", WEIGHT_CPU, 1e3},    [MODE_MEMORY] = {"memory", WEIGHT_ALLOCATED, 1},
    [MODE_FULL] = {"full", WEIGHT_WALL, 1e3},
};

/* A line, split into its stack and the numbers after it. */
struct line {
    char *stack;
    bool is_nested; /* it has a semicolon */
    int columns;
    /* From the last column backwards: */
    char *starts[MOST_COLUMNS];
    double amounts[MOST_COLUMNS];
    /* Under MODE_FULL: */
    double idle, memory;
};

struct scan {
    int fewest_columns[2]; /* among lines of one label, and among nested ones; 0 if there is none */
    bool has_nested, has_plain_leaf, has_austins;
    bool may_have_fractions;
};

struct reader {
    struct import *import;
    struct error *error;
    struct collapsed_lines lines;
    struct map frames;

    enum mode mode;
    struct scan scan;
    struct fractions fractions;
    int columns;
    double scale;

    size_t stacks, strays, first_stray;
    char stray_text[QUOTED_LENGTH + 1];
    struct map lone_lines; /* by stack: the first line with it as one plain word, which may be a stray message */
    double freed;
};

static bool is_comment(const char *text)
{
    return !*text || strcmp(text, "#") == 0 || text_starts_with(text, "# ");
}

static bool parse_number(const char **at, const char *followers, double *number)
{
    char *end;
    *number = strtod(*at, &end);
    bool parsed = end != *at && strchr(followers, *end);
    *at = end + (*end != '\0');
    return parsed;
}

/* `TIME,IDLE,MEMORY` */
static bool parse_full_metrics(const char *at, struct line *line)
{
    return parse_number(&at, ",", &line->amounts[0]) && parse_number(&at, ",", &line->idle) &&
           parse_number(&at, "", &line->memory);
}

static struct line split_line(char *text)
{
    struct line line = {.stack = text + strspn(text, BLANKS), .is_nested = strchr(text, ';')};
    for (const char *end = text + strlen(text); line.columns < MOST_COLUMNS; line.columns++) {
        const char *at = end = collapsed_last_number(text, end);
        if (!at) break;
        line.starts[line.columns] = text + (at - text);
        if (!parse_number(&at, BLANKS, &line.amounts[line.columns])) break;
    }
    return line;
}

/* Cuts this many columns of numbers off the end of the stack. */
static void cut_columns(struct line *line, int columns)
{
    char *end = line->starts[columns - 1];
    while (end > line->stack && strchr(BLANKS, end[-1])) end--;
    *end = '\0';
}

static bool is_known_label(const char *label)
{
    static const char *const starts[] = {"task ", "thread (", "process ", "[", NULL};
    return text_starts_with_any(label, starts) || text_ends_with(label, ")") || text_ends_with(label, "]");
}

/* Whether a line, with its count cut off, is a program's output and not a stack, such as `Errors:`. */
static bool is_message(const struct reader *reader, const struct line *line)
{
    const struct scan *scan = &reader->scan;
    if (reader->mode != MODE_COUNTS && scan->has_austins) return !collapsed_is_austins(line->stack);
    if (line->is_nested) return false;
    if (text_ends_with(line->stack, ":") || text_ends_with(line->stack, " =") || line->amounts[0] < 0) return true;
    return scan->has_nested && !scan->has_plain_leaf && strchr(line->stack, ' ') && !is_known_label(line->stack);
}

static bool choose_mode(struct reader *reader, enum mode mode)
{
    if (reader->mode != MODE_COUNTS && reader->mode != mode)
        return error_set(reader->error,
                         "changes from Austin's %s mode to %s on line %zu; keep each run in its own file",
                         modes[reader->mode].name, modes[mode].name, reader->lines.number);
    reader->mode = mode;
    return true;
}

static bool scan_comment(struct reader *reader, const char *text)
{
    for (enum mode mode = MODE_WALL; text_starts_with(text, "# mode: ") && mode < ARRAY_LENGTH(modes); mode++)
        if (strcmp(text + strlen("# mode: "), modes[mode].name) == 0) return choose_mode(reader, mode);
    return true;
}

static bool scan_line(struct reader *reader, char *text)
{
    if (is_comment(text)) return scan_comment(reader, text);
    struct scan *scan = &reader->scan;
    struct line line = split_line(text);
    if (line.starts[0] && collapsed_is_austins(line.stack)) {
        scan->has_austins = true;
        if (!line.columns && parse_full_metrics(line.starts[0], &line)) return choose_mode(reader, MODE_FULL);
    }
    if (!line.columns) return true;
    cut_columns(&line, 1);

    const char *leaf = line.is_nested ? strrchr(line.stack, ';') + 1 : line.stack;
    /* A name such as `task worker 2` is no sign of a second column. */
    bool is_name = text_starts_with(leaf, "task ") || text_starts_with(leaf, "thread (");
    int *fewest = &scan->fewest_columns[line.is_nested];
    if (!is_name || line.columns == 1) *fewest = *fewest ? MIN(*fewest, line.columns) : line.columns;
    scan->has_nested |= line.is_nested;
    scan->has_plain_leaf |= line.is_nested && !is_known_label(leaf);
    for (int column = 0; column < line.columns; column++)
        scan->may_have_fractions |= line.amounts[column] != floor(line.amounts[column]);
    return true;
}

/* After the first pass, this tells a stack from a stray line, and cuts the counts off it. */
static bool take_counts(const struct reader *reader, struct line *line)
{
    if (reader->mode == MODE_FULL) line->columns = line->starts[0] && parse_full_metrics(line->starts[0], line);
    if (line->columns < reader->columns) return false;
    cut_columns(line, reader->columns);
    return !is_message(reader, line);
}

static bool scan_fractions(struct reader *reader, char *text)
{
    struct line line = split_line(text);
    if (is_comment(text) || !take_counts(reader, &line)) return true;
    for (int column = 0; column < reader->columns; column++) fractions_add(&reader->fractions, line.amounts[column]);
    return true;
}

static bool each_line(struct reader *reader, const char *text, bool (*take)(struct reader *, char *))
{
    bool taken = true;
    collapsed_lines_init(&reader->lines, text);
    for (char *line; taken && reader->import->room && (line = collapsed_lines_next(&reader->lines));)
        taken = take(reader, line);
    collapsed_lines_deinit(&reader->lines);
    return taken;
}

static bool choose_units(struct reader *reader, const char *text)
{
    const struct scan *scan = &reader->scan;
    struct import *import = reader->import;
    reader->columns = reader->mode == MODE_COUNTS ? MAX(scan->fewest_columns[scan->has_nested], 1) : 1;
    if (reader->columns == MOST_COLUMNS)
        return error_set(reader->error, "has three or more numbers after each stack; keep one, or two for a diff");
    import->has_two_columns = reader->columns == 2;
    if (reader->mode == MODE_COUNTS && scan->may_have_fractions) each_line(reader, text, scan_fractions);
    reader->scale = modes[reader->mode].scale * fractions_choose_factor(&reader->fractions, import);
    import->profile.cost = modes[reader->mode].weight;
    import->profile.weights = WEIGHT_BIT(import->profile.cost);
    import->prefers_cost = reader->mode == MODE_FULL;
    if (reader->mode == MODE_FULL) import->profile.weights |= WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_ALLOCATED);
    return true;
}

/* Austin gives the change in resident memory, which can be a fall. */
static double take_growth(struct reader *reader, double change)
{
    reader->freed -= MIN(change, 0);
    return MAX(change, 0);
}

static bool add_stack(struct reader *reader, const struct line *line)
{
    struct import *import = reader->import;
    double amount = reader->mode == MODE_MEMORY ? take_growth(reader, line->amounts[0]) : line->amounts[0];
    uint64_t weight, growth, before = 0;
    if (!import_amount(amount, reader->scale, &weight) ||
        !import_amount(take_growth(reader, line->memory), 1, &growth) ||
        (import->has_two_columns && !import_amount(line->amounts[1], reader->scale, &before)))
        return false;
    if (!weight && !growth && !before) return true;

    bool is_lone = reader->scan.has_nested && !line->is_nested && *line->stack && !is_known_label(line->stack);
    struct profile_entry entry = collapsed_parse_stack(import, &reader->frames, line->stack);
    if (is_lone && entry.stack != STACK_EMPTY && !map_get(&reader->lone_lines, entry.stack))
        map_put(&reader->lone_lines, entry.stack, reader->lines.number);
    if (before) {
        import_use_room(import, sizeof entry);
        VEC_PUSH(&import->first_column, entry);
        VEC_LAST(&import->first_column).weights[WEIGHT_SAMPLES] = before;
    }
    entry.weights[WEIGHT_ALLOCATED] = growth;
    entry.weights[import->profile.cost] = weight;
    if (reader->mode == MODE_FULL && !line->idle) entry.weights[WEIGHT_CPU] = weight;
    return (!weight && !growth) || import_sample(import, TIME_NONE, &entry);
}

static bool read_line(struct reader *reader, char *text)
{
    if (is_comment(text)) return true;
    if (!reader->strays) snprintf(reader->stray_text, sizeof reader->stray_text, "%.*s", QUOTED_LENGTH, text);
    size_t number = reader->lines.number;
    struct line line = split_line(text);
    if (reader->mode == MODE_COUNTS && !line.columns && line.is_nested && line.starts[0] && strchr(line.starts[0], ','))
        return error_set(reader->error, "has the count %.30s on line %zu; write it without commas, as 1234 or 1.5",
                         line.starts[0], number);
    if (!take_counts(reader, &line)) {
        if (!reader->strays++) reader->first_stray = number;
        return true;
    }
    reader->stacks++;
    return add_stack(reader, &line) ||
           error_set(reader->error, "has a count that is negative or too large on line %zu", number);
}

static void note_lone_lines(struct reader *reader)
{
    struct profile *profile = &reader->import->profile;
    VEC_EACH (stack, &profile->stacks) map_remove(&reader->lone_lines, stack->parent);
    const struct map_slot *first = NULL;
    MAP_EACH (slot, &reader->lone_lines)
        if (!first || slot->value < first->value) first = slot;
    if (!first) return;
    AUTO_FREE char *note = alloc_printf(
        "'%.*s' on line %zu has no caller and no callee. It counts as a stack, but may be a stray line.", QUOTED_LENGTH,
        profile->frames.items[profile->stacks.items[first->key].frame].name, (size_t)first->value);
    profile_add_note(profile, note);
}

static bool conclude(struct reader *reader)
{
    bool looks_right = reader->stacks && (reader->scan.has_nested || reader->scan.has_austins);
    if (reader->strays > reader->stacks && !looks_right)
        return error_set(reader->error,
                         "is not a profile that pyprof reads: line %zu does not end in a space and a count, as "
                         "collapsed stacks do (main;work 12)",
                         reader->first_stray);
    if (reader->strays == 1)
        import_warn(reader->import, "has a line that is not a stack, and is left out: line %zu, '%s'",
                    reader->first_stray, reader->stray_text);
    if (reader->strays > 1)
        import_warn(reader->import, "has %zu lines that are not stacks, and are left out. The first is line %zu, '%s'",
                    reader->strays, reader->first_stray, reader->stray_text);
    if (reader->lone_lines.count) note_lone_lines(reader);
    uint64_t freed;
    if (reader->mode >= MODE_MEMORY && import_amount(reader->freed, 1, &freed)) {
        AUTO_FREE char *note =
            alloc_printf("Allocated memory is what Austin saw resident memory grow by. It also saw it fall by %s.",
                         amount_in(UNIT_BYTES, freed).text);
        if (freed) profile_add_note(&reader->import->profile, note);
    }
    return true;
}

bool collapsed_read(struct import *import, const char *text, struct error *error)
{
    struct reader reader = {.import = import, .error = error};
    bool read = each_line(&reader, text, scan_line) && choose_units(&reader, text) &&
                each_line(&reader, text, read_line) && conclude(&reader);
    map_deinit(&reader.frames);
    map_deinit(&reader.lone_lines);
    return read;
}
