#include "binary/perf_map.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/process_root.h"
#include "util/alloc.h"
#include "util/arena.h"
#include "util/map.h"

enum {
    LONGEST_LINE = 16 * 1024,
    LARGEST_FILE = 256 * 1024 * 1024,
    SIZE_CLASSES = 32,
    LONGEST_SEARCH = 4096,
};

/* Check for new lines at most once for each stack. Searching for a file that does not exist yet costs more. */
static const int64_t check_interval = 100 * MICROSECOND, search_interval = 5 * MILLISECOND;

struct entry {
    uint64_t start, size;
    off_t position; /* in the file */
    int64_t read_at;
    const char *name;
    const struct entry *older; /* in its bucket */
};

struct perf_map {
    process_id pid;
    int fd;
    int64_t last_check;
    off_t consumed;
    bool in_long_line;
    struct arena entries;
    /* An entry of up to 2^N bytes is in class N, in the bucket of the 2^N bytes in which it starts. */
    struct map buckets;
    uint32_t classes_used;
};

struct perf_map *perf_map_create(process_id pid)
{
    struct perf_map *map = alloc_zeroed(1, sizeof *map);
    *map = (struct perf_map){.pid = pid, .fd = -1};
    return map;
}

void perf_map_destroy(struct perf_map *map)
{
    if (!map) return;
    cleanup_close(&map->fd);
    arena_deinit(&map->entries);
    map_deinit(&map->buckets);
    free(map);
}

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool predates_process(process_id pid, struct timespec modified)
{
    enum {
        START_TIME_FIELD = 22
    };
    AUTO_FREE char *stat = proc_read(pid, "stat", NULL);
    const char *ticks = stat ? proc_stat_field(stat, START_TIME_FIELD) : NULL;
    if (!ticks) return true;
    struct timespec now, uptime;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK), boot = nanoseconds(now) - nanoseconds(uptime);
    return modified.tv_sec <= now.tv_sec && nanoseconds(modified) < boot + (strtoll(ticks, NULL, 10) - 1) * tick;
}

/* Anyone can write to /tmp, and the maps of dead processes stay there until their ids are reused. */
static int open_map(process_id pid)
{
    long own_pid = pid, user;
    proc_status_number(pid, "NSpid", &own_pid);
    AUTO_FREE char *path = alloc_printf("/tmp/perf-%ld.map", own_pid);
    struct process_root root;
    AUTO_CLOSE int fd = process_root_read(&root, pid) ? process_root_open(&root, path) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !proc_status_number(pid, "Uid", &user)) return -1;
    if ((status.st_uid && status.st_uid != user) || predates_process(pid, status.st_mtim)) return -1;
    return TAKE_FD(fd);
}

static uint64_t bucket_key(unsigned size_class, uint64_t block)
{
    return block * SIZE_CLASSES + size_class;
}

static void add_line(struct perf_map *map, const char *line)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    if (*size_text != ' ' || *name != ' ' || !size || size >> (SIZE_CLASSES - 1)) return;
    name += strspn(name, " ");
    size_t length = strcspn(name, "\r");
    if (!length) return;

    unsigned size_class = 0;
    while (UINT64_C(1) << size_class < size) size_class++;
    uint64_t key = bucket_key(size_class, start >> size_class);
    struct entry *entry = arena_alloc(&map->entries, sizeof *entry);
    *entry = (struct entry){start,
                            size,
                            map->consumed,
                            clock_now(),
                            arena_copy(&map->entries, name, length),
                            map_get_pointer(&map->buckets, key)};
    map_put_pointer(&map->buckets, key, entry);
    map->classes_used |= 1U << size_class;
}

/* An unfinished line is left for later. Returns whether it consumed anything. */
static bool read_lines(struct perf_map *map)
{
    char buffer[LONGEST_LINE], *line = buffer;
    ssize_t size = pread(map->fd, buffer, sizeof buffer, map->consumed);
    if (size <= 0) return false;
    for (char *end; (end = memchr(line, '\n', (size_t)(buffer + size - line))); line = end + 1) {
        *end = '\0';
        if (!EXCHANGE(map->in_long_line, false)) add_line(map, line);
        map->consumed += end + 1 - line;
    }
    if (line > buffer || size < LONGEST_LINE) return line > buffer;
    map->in_long_line = true;
    map->consumed += size;
    return true;
}

static void catch_up(struct perf_map *map)
{
    int64_t now = clock_now();
    if (now - map->last_check < (map->fd < 0 ? search_interval : check_interval)) return;
    map->last_check = now;
    if (map->fd < 0) map->fd = open_map(map->pid);
    struct stat status;
    if (map->fd < 0 || fstat(map->fd, &status) != 0) return;
    /* If the file was truncated, or is too large to follow, the names that were read are no longer valid. */
    if (status.st_size < map->consumed || status.st_size > LARGEST_FILE) {
        map_clear(&map->buckets);
        map->consumed = map->classes_used = map->in_long_line = 0;
    }
    while (status.st_size <= LARGEST_FILE && map->consumed < status.st_size && read_lines(map)) continue;
}

static const struct entry *latest_at(const struct perf_map *map, uint64_t address, const char *unwanted_name)
{
    const struct entry *latest = NULL;
    size_t searched = 0;
    for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++) {
        for (uint64_t back = 0; back < 2 && map->classes_used >> size_class & 1; back++) {
            const struct entry *entry =
                map_get_pointer(&map->buckets, bucket_key(size_class, (address >> size_class) - back));
            for (; entry && (address - entry->start >= entry->size || strcmp(entry->name, unwanted_name) == 0);
                 entry = entry->older)
                if (++searched > LONGEST_SEARCH) return NULL;
            if (entry && (!latest || entry->position > latest->position)) latest = entry;
        }
    }
    return latest;
}

const char *perf_map_find(struct perf_map *map, uint64_t address, int64_t time)
{
    catch_up(map);
    const struct entry *latest = latest_at(map, address, "");
    bool may_be_too_new = latest && time && time < latest->read_at;
    return !latest || (may_be_too_new && latest_at(map, address, latest->name)) ? NULL : latest->name;
}
