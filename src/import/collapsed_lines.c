/* Collapsed stacks have no escapes, and py-spy writes command lines, thread names and paths as they are. */
#include <string.h>

#include "import/collapsed.h"
#include "util/text.h"

static const char *trim_end(const char *start, const char *end)
{
    while (end > start && strchr(BLANKS, end[-1])) end--;
    return end;
}

const char *collapsed_last_number(const char *start, const char *end)
{
    const char *word = trim_end(start, end);
    bool has_digit = false;
    for (; word > start && strchr(DIGITS ".,+-eE", word[-1]); word--) has_digit |= word[-1] >= '0' && word[-1] <= '9';
    return has_digit && word > start && strchr(BLANKS, word[-1]) ? word : NULL;
}

ptrdiff_t collapsed_open_brackets(const char *start, const char *end)
{
    ptrdiff_t open = 0;
    for (; start < end; start++) open += (*start == '(' || *start == '[') - (*start == ')' || *start == ']');
    return open;
}

static const char *skip_bom(const char *line)
{
    return text_skip_bom((char *)line);
}

static bool starts_with_process(const char *line)
{
    return import_process_label(line + strspn(line, " \t"), &(uint64_t){0});
}

static bool starts_with_thread(const char *line)
{
    return import_thread_label(line + strspn(line, " \t"), &(uint64_t){0});
}

/* Whether the quote that ends a process's label may be in this line. */
static bool may_end_command(const char *start, const char *end)
{
    const char *count = collapsed_last_number(start, end), *label_end = count ? trim_end(start, count) : start;
    return memmem(start, (size_t)(end - start), "\";", 2) || (label_end > start && label_end[-1] == '"');
}

/*
 * If one stack of a file begins with a process or a thread, all do. So such a stack can continue until the next line
 * that begins that way. It ends with the first count that follows its command line.
 */
static const char *end_of_labelled_stack(const struct collapsed_lines *lines, const char *start, const char *first_end)
{
    bool has_command = starts_with_process(start), lacks_count = !collapsed_last_number(start, first_end);
    const char *stack_end = first_end;
    for (const char *end = first_end; *end && (has_command || lacks_count);) {
        const char *line = skip_bom(end + 1);
        if (starts_with_process(line) || starts_with_thread(line)) break;
        end = strchrnul(line, lines->separator);
        lacks_count |= has_command && may_end_command(line, end);
        if (!lacks_count || !collapsed_last_number(line, end)) continue;
        stack_end = end;
        lacks_count = false;
    }
    return stack_end;
}

static const char *end_of_stack(const struct collapsed_lines *lines, const char *start)
{
    const char *end = strchrnul(start, lines->separator);
    if (starts_with_process(start) || starts_with_thread(start)) return end_of_labelled_stack(lines, start, end);
    if (!*end || collapsed_last_number(start, end)) return end;
    /* A newline in a path: `name (first`, then `second:3) 12`. */
    ptrdiff_t open = collapsed_open_brackets(start, end);
    if (open <= 0) return end;
    const char *next = end + 1, *next_end = strchrnul(next, lines->separator);
    return collapsed_open_brackets(next, next_end) == -open && collapsed_last_number(next, next_end) ? next_end : end;
}

void collapsed_lines_init(struct collapsed_lines *lines, const char *text)
{
    *lines = (struct collapsed_lines){.rest = text, .separator = strchr(text, '\n') ? '\n' : '\r', .next_number = 1};
}

char *collapsed_lines_next(struct collapsed_lines *lines)
{
    if (!*lines->rest) return NULL;
    const char *start = skip_bom(lines->rest), *stack_end = end_of_stack(lines, start);
    lines->rest = stack_end + (*stack_end != '\0');
    lines->number = lines->next_number;
    lines->text.count = 0;
    for (const char *end = NULL; end != stack_end; start = end + 1) {
        end = strchrnul(start, lines->separator);
        bytes_put(&lines->text, start, (size_t)(trim_end(start, end) - start));
        VEC_PUSH(&lines->text, end == stack_end ? '\0' : '\n');
        lines->next_number++;
    }
    return (char *)lines->text.items;
}

void collapsed_lines_deinit(struct collapsed_lines *lines)
{
    VEC_FREE(&lines->text);
}
