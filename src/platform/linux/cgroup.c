#include "platform/linux/cgroup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

struct cgroup_version {
    const char *file_system;
    const char *controller; /* as /proc/PID/cgroup lists it */
    const char *limit, *throttling_limit, *usage;
    const char *active_files, *inactive_files; /* lines of memory.stat */
};

static const struct cgroup_version versions[] = {
    {"cgroup", "memory", "memory.limit_in_bytes", NULL, "memory.usage_in_bytes", "\ntotal_active_file ",
     "\ntotal_inactive_file "},
    {"cgroup2", "", "memory.max", "memory.high", "memory.current", "\nactive_file ", "\ninactive_file "},
};

static char *read_file(const char *folder, const char *name)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return proc_read_all(fd, NULL);
}

/* `otherwise` stands for a missing file or label, and for the word "max". */
static uint64_t number_after(const char *text, const char *label, uint64_t otherwise)
{
    const char *line = text ? strstr(text, label) : NULL;
    if (!line) return otherwise;
    char *end;
    uint64_t number = strtoull(line + strlen(label), &end, 10);
    return end == line + strlen(label) ? otherwise : number;
}

static uint64_t read_number(const char *folder, const char *name, uint64_t otherwise)
{
    AUTO_FREE char *text = read_file(folder, name);
    return number_after(text, "", otherwise);
}

static void note_limit(struct cgroup_room *room, const char *folder, const char *name, uint64_t limit, uint64_t used)
{
    uint64_t left = limit - MIN(used, limit);
    if (limit > INT64_MAX / 2 || left >= room->bytes) return; /* v1 shows the lack of a limit as a huge one */
    room->bytes = left;
    snprintf(room->limit_file, sizeof room->limit_file, "%s/%s", folder, name);
}

static void examine_group(struct cgroup_room *room, const struct cgroup_version *version, const char *folder)
{
    AUTO_FREE char *stat = read_file(folder, "memory.stat");
    uint64_t used = read_number(folder, version->usage, 0);
    used -= MIN(used, number_after(stat, version->active_files, 0) + number_after(stat, version->inactive_files, 0));
    note_limit(room, folder, version->limit, read_number(folder, version->limit, UINT64_MAX), used);
    if (version->throttling_limit)
        note_limit(room, folder, version->throttling_limit, read_number(folder, version->throttling_limit, UINT64_MAX),
                   used);
    /* In v1 this also tells of the ancestors that a container cannot see. */
    note_limit(room, folder, "memory.stat", number_after(stat, "\nhierarchical_memory_limit ", UINT64_MAX), used);
}

static bool list_has(const char *list, const char *word)
{
    AUTO_FREE char *padded_list = alloc_printf(",%s,", list);
    AUTO_FREE char *padded_word = alloc_printf(",%s,", word);
    return strstr(padded_list, padded_word) != NULL;
}

/* The group's path in its hierarchy, on the heap; or NULL. The lines are id:controllers:path. */
static char *find_group(const char *process, const struct cgroup_version *version)
{
    AUTO_FREE char *text = read_file(process, "cgroup");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && list_has(controllers, version->controller)) return alloc_string(line);
    }
    return NULL;
}

/* A mount shows the part of the hierarchy below `root`. */
static void examine_mount(struct cgroup_room *room, const struct cgroup_version *version, const char *process,
                          const char *root, const char *mount_point)
{
    AUTO_FREE char *group = find_group(process, version);
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (!group || !text_starts_with(group, root) || (group[hidden] && group[hidden] != '/')) return;
    AUTO_FREE char *folder = alloc_printf("%s%s", mount_point, strcmp(group, "/") == 0 ? "" : group + hidden);
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder + strlen(mount_point), '/')) {
        *slash = '\0';
        examine_group(room, version, folder);
    }
}

/* id parent device root mount-point options... - file-system source options */
static void examine_mount_line(struct cgroup_room *room, const char *process, char *line)
{
    char *tail = strstr(line, " - ");
    if (!tail) return;
    tail += strlen(" - ");
    const char *file_system = strsep(&tail, " ");
    strsep(&tail, " ");
    for (int field = 0; field < 3; field++) strsep(&line, " ");
    const char *root = strsep(&line, " "), *mount_point = strsep(&line, " ");
    if (!tail || !mount_point) return;
    for (const struct cgroup_version *version = versions; version < versions + ARRAY_LENGTH(versions); version++)
        if (strcmp(file_system, version->file_system) == 0 &&
            (!*version->controller || list_has(tail, version->controller)))
            examine_mount(room, version, process, root, mount_point);
}

struct cgroup_room cgroup_memory_room(const char *process)
{
    struct cgroup_room room = {.bytes = UINT64_MAX};
    AUTO_FREE char *mounts = read_file(process, "mountinfo");
    for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) examine_mount_line(&room, process, line);
    return room;
}
