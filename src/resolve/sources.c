#include "resolve/sources.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "native/regular_file.h"
#include "os/proc.h"
#include "util/alloc.h"
#include "util/text.h"

enum {
    LARGEST_FILE = 16 << 20,
    LONGEST_LINE = 400,
    TAB_WIDTH = 8,
};

typedef VEC(const char *) line_list;

/* The target chooses the names, so root must not read for it what it could not. */
static bool may_copy(const struct stat *file, pid_t pid)
{
    if (geteuid() != 0 || (file->st_mode & S_IROTH)) return true;
    long owner;
    return pid && proc_status_number(pid, "Uid", &owner) && file->st_uid == (uid_t)owner;
}

static int open_as_seen(const char *path, pid_t pid)
{
    AUTO_FREE char *root = pid ? proc_link(pid, "root") : NULL;
    if (!root) return regular_file_open(path, 0);
    if (*path == '/') return regular_file_open_in_root(pid, path);
    /* From the working folder itself, links and `..` would lead out of the root. */
    AUTO_FREE char *folder = proc_link(pid, "cwd");
    AUTO_FREE char *whole = folder ? alloc_printf("%s/%s", folder, path) : NULL;
    size_t above = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (!whole || !text_starts_with(folder, root) || whole[above] != '/') return -1;
    return regular_file_open_in_root(pid, whole + above);
}

/* On the heap, or NULL. */
static char *read_source(const char *path, pid_t pid)
{
    AUTO_CLOSE int fd = open_as_seen(path, pid);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > LARGEST_FILE || !may_copy(&status, pid)) return NULL;
    AUTO_FREE char *text = alloc_zeroed((size_t)status.st_size + 1, 1);
    bool is_text = read(fd, text, (size_t)status.st_size) == status.st_size && strlen(text) == (size_t)status.st_size;
    return is_text ? TAKE(text) : NULL;
}

static void split_lines(char *text, line_list *lines)
{
    for (text = text_skip_mark(text); *text;) {
        VEC_PUSH(lines, text);
        char *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
    }
}

static void add_line(struct profile *profile, const char *file, int32_t number, const char *line)
{
    char text[LONGEST_LINE + TAB_WIDTH];
    size_t length = 0;
    for (; *line && length < LONGEST_LINE; line++) {
        size_t width = *line == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
        memset(text + length, *line == '\t' || *line == '\f' ? ' ' : *line, width);
        length += width;
    }
    text[length] = '\0';
    profile_add_source(profile, &(struct source_line){file, number, text});
}

/* The frames share one file. */
static void collect_file(struct profile *profile, const struct frame *frames, size_t count, pid_t pid)
{
    AUTO_FREE char *text = read_source(frames->file, pid);
    line_list lines = {0};
    if (text) split_lines(text, &lines);
    if (!lines.items) return;
    for (const struct frame *frame = frames; frame < frames + count; frame++) {
        struct line_range range = profile_source_range(frame);
        for (int32_t number = range.first; number < range.end && (size_t)number <= lines.count; number++)
            if (!profile_source(profile, frame->file, number))
                add_line(profile, frame->file, number, lines.items[number - 1]);
    }
    VEC_FREE(&lines);
}

static int compare_files(const void *left, const void *right)
{
    return strcmp(((const struct frame *)left)->file, ((const struct frame *)right)->file);
}

size_t sources_collect(struct profile *profile, size_t first, pid_t pid)
{
    VEC(struct frame) wanted = {0};
    for (size_t i = first; i < profile->frames.count; i++)
        if (*profile->frames.items[i].file && profile->frames.items[i].line > 0)
            VEC_PUSH(&wanted, profile->frames.items[i]);
    if (wanted.count) qsort(wanted.items, wanted.count, sizeof *wanted.items, compare_files);
    for (size_t start = 0, end = 0; start < wanted.count; start = end) {
        while (end < wanted.count && wanted.items[end].file == wanted.items[start].file) end++;
        collect_file(profile, wanted.items + start, end - start, pid);
    }
    VEC_FREE(&wanted);
    return profile->frames.count;
}
