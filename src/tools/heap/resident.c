#include "tools/heap/resident.h"

#include "platform/linux/proc.h"
#include "profile/amount.h"
#include "util/alloc.h"

/* A difference is worth a note if it exceeds both. */
enum {
    LEAST_DIFFERENCE = 32000000,
    DIFFERENCE_PARTS = 4,
};

static struct heap_resident read_resident(pid_t pid)
{
    AUTO_FREE char *status = proc_read(pid, "status", NULL);
    return heap_resident_parse(status ? status : "");
}

/* The kernel's high-water mark is exact, but applies only if it has risen since the first reading. */
static void take(struct resident_memory *memory, struct heap_resident reading)
{
    if (!reading.now) return;
    memory->last = reading;
    memory->most = MAX(memory->most, reading.most > memory->first.most ? reading.most : reading.now);
}

void resident_memory_init(struct resident_memory *memory, pid_t pid)
{
    *memory = (struct resident_memory){.first = read_resident(pid)};
    take(memory, memory->first);
}

void resident_memory_update(struct resident_memory *memory, pid_t pid, const struct heap_body *body)
{
    struct heap_resident reading = read_resident(pid);
    if (!body->at_end.now) take(memory, reading);
}

static void add_reading(struct heap_resident *sum, const struct heap_resident *reading)
{
    sum->now += reading->now;
    sum->anonymous += reading->anonymous;
}

void resident_memory_add(struct resident_memory *sum, struct resident_memory *memory, const struct heap_body *body)
{
    take(memory, body->at_end);
    add_reading(&sum->first, &memory->first);
    add_reading(&sum->last, &memory->last);
    sum->most += memory->most;
    sum->agent += MIN(body->own_bytes + body->records_end * sizeof *body->records, memory->last.now);
    sum->processes++;
}

static void note_figures(const struct resident_memory *sum, bool attached, struct profile *profile)
{
    AUTO_FREE char *scope =
        sum->processes > 1 ? alloc_printf(", summed over %zu processes", sum->processes) : alloc_string("");
    AUTO_FREE char *note = alloc_printf(
        "Resident memory%s: at most %s, and %s at the end, of which the agent took about %s. %s were there before %s, "
        "and are in no other figure.",
        scope, amount_in(UNIT_BYTES, sum->most).text, amount_in(UNIT_BYTES, sum->last.now).text,
        amount_in(UNIT_BYTES, sum->agent).text, amount_in(UNIT_BYTES, sum->first.now).text,
        attached ? "the attach" : "the recording began");
    profile_add_note(profile, note);
}

static void note_excess(struct profile *profile, uint64_t more, uint64_t less, const char *before, const char *after)
{
    if (more <= less || more - less <= MAX(LEAST_DIFFERENCE, more / DIFFERENCE_PARTS)) return;
    AUTO_FREE char *note = alloc_printf("%s %s%s", before, amount_in(UNIT_BYTES, more - less).text, after);
    profile_add_note(profile, note);
}

void resident_memory_note(const struct resident_memory *sum, const struct heap_sums *sums, bool attached,
                          struct profile *profile)
{
    if (!sum->last.now) return;
    note_figures(sum, attached, profile);
    uint64_t growth = sum->last.anonymous - MIN(sum->first.anonymous + sum->agent, sum->last.anonymous);
    note_excess(profile, growth, sums->held, "Resident memory grew by",
                " more than the blocks in use explain: allocators keep freed memory, and pyprof does not see thread "
                "stacks or raw system calls.");
    note_excess(profile, profile_total(profile, WEIGHT_LEAKED), growth,
                "The leaks exceed the growth of resident memory by",
                ": their blocks were never written to, took memory that was resident before, or were freed in a way "
                "that pyprof does not see.");
}
