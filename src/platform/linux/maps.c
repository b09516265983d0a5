#include "platform/maps.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/text.h"

/* Reads a number, and steps over the separator after it. */
static uint64_t take_number(char **cursor, int base)
{
    uint64_t number = strtoull(*cursor, cursor, base);
    if (**cursor) ++*cursor;
    return number;
}

/* start-end rwxp offset major:minor inode path */
static bool parse_line(char *line, struct mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    if (strnlen(line, 5) < 5) return false;
    mapping->writable = line[1] == 'w';
    mapping->executable = line[2] == 'x';
    line += 5;
    mapping->offset = take_number(&line, 16);
    unsigned major = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major, (unsigned)take_number(&line, 16));
    mapping->inode = take_number(&line, 10);
    line += strspn(line, " ");
    if (text_ends_with(line, deleted)) line[strlen(line) - strlen(deleted)] = '\0';
    mapping->path = line;
    return true;
}

bool maps_read(struct maps *maps, pid_t pid)
{
    AUTO_FREE char *text = proc_read(pid, "maps", NULL);
    if (!text) return false;
    if (!*text) {
        errno = ESRCH;
        return false;
    }
    maps_deinit(maps);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping = {0};
        if (!parse_line(line, &mapping)) continue;
        /* A mapping that changes while the file is read can be listed twice. The later line is the newer. */
        while (maps->mappings.count && VEC_LAST(&maps->mappings).end > mapping.start) maps->mappings.count--;
        maps_append(maps, &mapping);
    }
    return true;
}
