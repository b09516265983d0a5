#include "resolve/source_file.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

enum {
    LARGEST_FILE = 16 << 20,
    LONGEST_LINE = 400,
    TAB_WIDTH = 8,
    MOST_DECORATOR_LINES = 500,
    LONGEST_FUNCTION = 5000, /* lines */
};

void source_file_init(struct source_file *file, file_handle fd)
{
    *file = (struct source_file){0};
    size_t size;
    AUTO_FREE char *text = file_read_whole(fd, LARGEST_FILE, &size);
    if (!text || strlen(text) != size) return;
    for (char *line = text_skip_bom(text); *line;) {
        VEC_PUSH(&file->lines, line);
        char *end = line + strcspn(line, "\r\n");
        line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
    }
    file->text = TAKE(text);
    file->size = size;
}

void source_file_deinit(struct source_file *file)
{
    free(file->text);
    VEC_FREE(&file->lines);
}

struct line {
    const char *code; /* without its indentation */
    size_t indentation;
};

/* A line outside the file is empty. */
static struct line line_at(const struct source_file *file, int32_t number)
{
    struct line line = {number > 0 && (size_t)number <= file->lines.count ? file->lines.items[number - 1] : "", 0};
    for (; *line.code == ' ' || *line.code == '\t'; line.code++)
        line.indentation += *line.code == ' ' ? 1 : TAB_WIDTH - line.indentation % TAB_WIDTH;
    return line;
}

/* What follows the keyword and the spaces after it, or NULL. */
static const char *after_keyword(const char *code, const char *keyword)
{
    size_t spaces = text_starts_with(code, keyword) ? strspn(code + strlen(keyword), " \t") : 0;
    return spaces ? code + strlen(keyword) + spaces : NULL;
}

/* Where the name stands in a line that defines a function, or NULL. */
static const char *function_name(const char *code)
{
    const char *after_async = after_keyword(code, "async");
    return after_keyword(after_async ? after_async : code, "def");
}

static const char *defined_name(const char *code)
{
    const char *name = function_name(code);
    return name ? name : after_keyword(code, "class");
}

/* The line of the frame's `def` or `class`, or 0. A code object's first line is that of its first decorator. */
static int32_t find_definition(const struct source_file *file, const struct frame *frame)
{
    const char *wanted = frame_bare_name(frame);
    int32_t count = *line_at(file, frame->first_line).code == '@' ? MOST_DECORATOR_LINES : 1;
    for (int32_t number = frame->first_line; number - frame->first_line < count; number++) {
        const char *name = defined_name(line_at(file, number).code);
        if (name) return text_starts_with(name, wanted) && strchr(" \t([:\\", name[strlen(wanted)]) ? number : 0;
    }
    return 0;
}

static void copy_line(const struct source_file *file, const struct frame *frame, int32_t number,
                      struct profile *profile)
{
    if ((size_t)number > file->lines.count || profile_source(profile, frame->file, number)) return;
    char text[LONGEST_LINE + TAB_WIDTH];
    size_t length = 0;
    for (const char *line = file->lines.items[number - 1]; *line && length < LONGEST_LINE; line++) {
        size_t width = *line == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
        memset(text + length, *line == '\t' || *line == '\f' ? ' ' : *line, width);
        length += width;
    }
    text[length] = '\0';
    profile_add_source(profile, &(struct source_line){frame->file, number, text});
}

/* A comment, or the closing bracket of a long signature, can have any indentation. */
static bool indentation_shows_nesting(struct line line)
{
    return *line.code && *line.code != '#' && *line.code != ')';
}

/*
 * A function's body is what is indented further than its heading. Up to the frame's line, a line that is further left
 * can still be inside: it may continue a string or a bracket.
 */
static void copy_function(const struct source_file *file, const struct frame *frame, int32_t heading,
                          struct profile *profile)
{
    struct line_range range = profile_source_range(frame);
    size_t outer = line_at(file, heading).indentation, nested = SIZE_MAX;
    for (int32_t number = frame->first_line; number < range.end; number++) {
        struct line line = line_at(file, number);
        bool is_outside = number > heading && *line.code && line.indentation <= outer;
        if (is_outside && (number > frame->line || defined_name(line.code))) return;
        if (indentation_shows_nesting(line) && line.indentation <= nested) nested = SIZE_MAX;
        if (number >= range.first && (nested == SIZE_MAX || number == frame->line))
            copy_line(file, frame, number, profile);
        if (number > heading && nested == SIZE_MAX && function_name(line.code)) nested = line.indentation;
    }
}

void source_file_copy_lines(const struct source_file *file, const struct frame *frame, struct profile *profile)
{
    if (frame->line <= 0 || (size_t)frame->line > file->lines.count) return;
    bool has_extent = frame->first_line > 0 && frame->first_line <= frame->line &&
                      frame->line - frame->first_line <= LONGEST_FUNCTION && *frame_bare_name(frame) != '<';
    int32_t heading = has_extent ? frame->first_line : 0;
    if (has_extent && frame->kind == FRAME_PYTHON) {
        heading = find_definition(file, frame);
        if (!heading && text_ends_with(frame->file, ".py")) return; /* a template, which is no .py file, has no `def` */
        if (!function_name(line_at(file, heading).code)) heading = 0;
    }
    if (heading)
        copy_function(file, frame, heading, profile);
    else
        copy_line(file, frame, frame->line, profile);
}
