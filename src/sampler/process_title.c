#include "sampler/process_title.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/map.h"

/* A profile keeps every title that it is told. One that holds a counter is soon followed only once a second. */
enum {
    MOST_PROMPT_CHANGES = 32
};

void process_title_init(struct process_title *title, process_id pid)
{
    *title = (struct process_title){.pid = pid, .fd = -1};
}

void process_title_deinit(struct process_title *title)
{
    cleanup_close(&title->fd);
}

char *process_title_read(struct process_title *title)
{
    AUTO_FREE char *command = proc_command_line(title->pid);
    uint64_t hash = map_hash(command, strlen(command), 0);
    if (title->changes && (!*command || hash == title->hash)) return NULL; /* it is empty during an exec or exit */
    title->hash = hash;
    title->changes++;
    return TAKE(command);
}

char *process_title_check(struct process_title *title, int64_t now)
{
    if (now < title->next_check) return NULL;
    if (title->fd < 0) title->fd = proc_open(title->pid, "cmdline", O_RDONLY);
    char start[512];
    ssize_t size = pread(title->fd, start, sizeof start, 0);
    if (size <= 0) return NULL;
    uint64_t hash = map_hash(start, (size_t)size, 0);
    if (EXCHANGE(title->start_hash, hash) == hash) return NULL;
    if (title->changes >= MOST_PROMPT_CHANGES) title->next_check = now + SECOND;
    return process_title_read(title);
}
