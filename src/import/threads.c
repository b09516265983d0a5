/* The processes and threads of other tools' files, and py-spy's labels for them. */
#include <ctype.h>
#include <string.h>

#include "import/importers.h"
#include "util/text.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? map_hash(text, strlen(text), seed) : map_hash("", 0, seed);
}

uint32_t import_process(struct import *import, struct profile_process process)
{
    struct profile *profile = &import->profile;
    uint32_t numbers[] = {(uint32_t)process.pid, process.parent, (uint32_t)process.rank};
    uint64_t key = hash_text(process.command, hash_text(process.host, map_hash(numbers, sizeof numbers, 0)));
    if (!map_get(&import->processes, key)) {
        uint32_t id = profile_add_process(profile, process.pid, process.parent, process.command);
        profile->processes.items[id].host = profile_string(profile, process.host);
        profile->processes.items[id].rank = process.rank;
        map_put(&import->processes, key, id + 1);
    }
    return (uint32_t)map_get(&import->processes, key) - 1;
}

uint32_t import_thread(struct import *import, uint32_t process, uint64_t tid, const char *name)
{
    uint64_t key = hash_text(name, map_hash(&tid, sizeof tid, process));
    if (!map_get(&import->threads, key))
        map_put(&import->threads, key,
                profile_add_thread(&import->profile, process, (int32_t)(tid & INT32_MAX), name) + 1);
    return (uint32_t)map_get(&import->threads, key) - 1;
}

const char *import_id(const char *text, const char *prefix, uint64_t *id)
{
    if (!text || !text_starts_with(text, prefix)) return NULL;
    const char *digits = text + strlen(prefix);
    if (!isdigit((unsigned char)*digits)) return NULL;
    char *end;
    *id = strtoull(digits, &end, text_starts_with(digits, "0x") ? 16 : 10);
    return end;
}

const char *import_process_label(const char *text, uint64_t *pid)
{
    const char *after = import_id(text, "process ", pid);
    return after && text_starts_with(after, ":\"") ? after + strlen(":\"") : NULL;
}

const char *import_thread_label(const char *text, uint64_t *tid)
{
    const char *after = import_id(text, "thread (", tid);
    if (after && text_starts_with(after, "): ")) return after + strlen("): ");
    return after && *after == ')' && (!after[1] || after[1] == ';') ? after + 1 : NULL;
}
