#include "sampler/process_title.h"

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/map.h"

/* A profile keeps every title that it is told. One that holds a counter is soon followed only once a second. */
enum {
    MOST_PROMPT_CHANGES = 32
};

char *process_title_read(struct process_title *title, process_id pid)
{
    AUTO_FREE char *command = process_command_line(pid);
    uint64_t hash = map_hash(command, strlen(command), 0);
    if (title->changes && (!*command || hash == title->hash)) return NULL; /* it is empty during an exec or exit */
    title->hash = hash;
    title->changes++;
    return TAKE(command);
}

char *process_title_check(struct process_title *title, struct os_process *process, int64_t now)
{
    if (now < title->next_check) return NULL;
    uint64_t fingerprint = os_process_title_fingerprint(process);
    if (!fingerprint || EXCHANGE(title->fingerprint, fingerprint) == fingerprint) return NULL;
    if (title->changes >= MOST_PROMPT_CHANGES) title->next_check = now + SECOND;
    return process_title_read(title, process->pid);
}
