#include "profile/profile.h"

#include <ctype.h>
#include <string.h>

#include "util/alloc.h"
#include "util/command_line.h"
#include "util/macros.h"
#include "util/text.h"

const char *frame_bare_name(const struct frame *frame)
{
    const char *bare = frame->name;
    for (const char *at = bare; *at && *at != '('; at++)
        if ((*at == '.' || *at == ':') && at[1] && at[1] != ':' && !isdigit((unsigned char)at[1])) bare = at + 1;
    return bare;
}

void profile_init(struct profile *profile)
{
    *profile = (struct profile){.weights = TIMED_WEIGHTS, .cost = WEIGHT_CPU};
    profile->title = profile_string(profile, "");
    VEC_PUSH(&profile->stacks, (struct stack){0});
}

void profile_deinit(struct profile *profile)
{
    VEC_FREE(&profile->frames);
    VEC_FREE(&profile->stacks);
    VEC_FREE(&profile->processes);
    VEC_FREE(&profile->threads);
    VEC_FREE(&profile->entries);
    VEC_FREE(&profile->timeline);
    VEC_FREE(&profile->source);
    VEC_FREE(&profile->memory);
    VEC_FREE(&profile->notes);
    VEC_FREE(&profile->stated_totals);
    arena_deinit(&profile->strings);
    MAP_EACH (slot, &profile->thread_names) free(slot->pointer);
    map_deinit(&profile->thread_names);
    map_deinit(&profile->source_index);
    map_deinit(&profile->string_index);
    map_deinit(&profile->frame_index);
    map_deinit(&profile->stack_index);
    map_deinit(&profile->entry_index);
    map_deinit(&profile->last_span);
}

const char *profile_text(struct profile *profile, const void *bytes, size_t size)
{
    AUTO_FREE char *text = text_from_bytes(bytes, size);
    size_t length = strlen(text);
    uint64_t key = map_hash(text, length, 0);
    for (const char *known; (known = map_get_pointer(&profile->string_index, key)); key++)
        if (strcmp(known, text) == 0) return known;
    char *copy = arena_copy(&profile->strings, text, length);
    map_put_pointer(&profile->string_index, key, copy);
    return copy;
}

const char *profile_string(struct profile *profile, const char *string)
{
    return profile_text(profile, string, string ? strlen(string) : 0);
}

const char *profile_command(struct profile *profile, const char *packed)
{
    AUTO_FREE char *text = command_line_text(packed ? packed : "", profile->keeps_arguments);
    return profile_string(profile, text);
}

static bool frames_equal(const struct frame *a, const struct frame *b)
{
    return a->name == b->name && a->file == b->file && a->short_file == b->short_file && a->library == b->library &&
           a->line == b->line && a->first_line == b->first_line && a->kind == b->kind;
}

uint32_t profile_frame(struct profile *profile, const struct frame *frame)
{
    struct frame interned = *frame;
    interned.name = profile_string(profile, frame->name);
    interned.file = profile_string(profile, frame->file);
    interned.short_file = profile_string(profile, frame->short_file);
    interned.library = profile_string(profile, frame->library);

    const char *strings[] = {interned.name, interned.file, interned.library};
    uint64_t key = map_hash(strings, sizeof strings, MAP_PAIR(frame->first_line, frame->line));
    for (uintptr_t number; (number = map_get(&profile->frame_index, key)); key++)
        if (frames_equal(&profile->frames.items[number - 1], &interned)) return (uint32_t)number - 1;
    VEC_PUSH(&profile->frames, interned);
    map_put(&profile->frame_index, key, profile->frames.count);
    return (uint32_t)profile->frames.count - 1;
}

uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t frame)
{
    uint32_t stack = (uint32_t)map_get(&profile->stack_index, MAP_PAIR(parent, frame));
    if (stack != STACK_EMPTY) return stack;
    stack = (uint32_t)profile->stacks.count;
    VEC_PUSH(&profile->stacks, (struct stack){.parent = parent, .frame = frame});
    map_put(&profile->stack_index, MAP_PAIR(parent, frame), stack);
    return stack;
}

uint32_t profile_add_process(struct profile *profile, int32_t pid, uint32_t parent, const char *command)
{
    VEC_PUSH(&profile->processes, (struct profile_process){pid, parent, profile_string(profile, command),
                                                           profile_string(profile, ""), RANK_NONE});
    return (uint32_t)profile->processes.count - 1;
}

uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid, const char *name)
{
    VEC_PUSH(&profile->threads, (struct profile_thread){process, tid, profile_string(profile, name)});
    return (uint32_t)profile->threads.count - 1;
}

void profile_name_thread(struct profile *profile, uint32_t thread, const void *bytes, size_t size)
{
    char *name = text_from_bytes(bytes, size);
    free(map_get_pointer(&profile->thread_names, thread));
    map_put_pointer(&profile->thread_names, thread, name);
    profile->threads.items[thread].name = name;
}

/* A gap in a thread's samples ends its span, even if it comes back to the same stack. */
static bool continues(const struct profile *profile, const struct profile_span *span, uint64_t time, uint32_t stack)
{
    const uint64_t second = 1000000000, jitter_periods = 3;
    if (span->stack != stack) return false;
    return !profile->rate ||
           time <= span->start + profile_span_length(profile, span) + jitter_periods * second / profile->rate;
}

static void extend_timeline(struct profile *profile, uint64_t time, const struct profile_entry *sample)
{
    uintptr_t number = map_get(&profile->last_span, sample->thread);
    if (!number || !continues(profile, &profile->timeline.items[number - 1], time, sample->stack)) {
        VEC_PUSH(&profile->timeline, (struct profile_span){time, sample->thread, sample->stack, {0}});
        number = profile->timeline.count;
        map_put(&profile->last_span, sample->thread, number);
    }
    uint64_t *sums = profile->timeline.items[number - 1].weights;
    for (int weight = 0; weight < TIMED_WEIGHT_COUNT; weight++) sums[weight] += sample->weights[weight];
}

void profile_add_sample(struct profile *profile, uint64_t time, const struct profile_entry *sample)
{
    uint32_t thread = profile->pools_threads ? 0 : sample->thread;
    uint64_t key = MAP_PAIR(thread, sample->stack);
    uintptr_t number = map_get(&profile->entry_index, key);
    if (number) {
        weights_add(profile->entries.items[number - 1].weights, sample->weights);
    } else {
        VEC_PUSH(&profile->entries, *sample);
        VEC_LAST(&profile->entries).thread = thread;
        map_put(&profile->entry_index, key, profile->entries.count);
    }
    if (profile->keeps_timeline && time != TIME_NONE) extend_timeline(profile, time, sample);
    if (profile->listener) profile->listener(profile->listener_context, time, sample);
}

void profile_add_samples(struct profile *profile, const struct timed_sample *samples, size_t count)
{
    enum {
        CACHE_LINE = 64
    };
    for (size_t i = 0; i < count; i++)
        map_prefetch(&profile->entry_index, MAP_PAIR(samples[i].entry.thread, samples[i].entry.stack));
    for (size_t i = 0; i < count; i++) {
        uintptr_t number = map_get(&profile->entry_index, MAP_PAIR(samples[i].entry.thread, samples[i].entry.stack));
        for (size_t at = 0; number && at < sizeof(struct profile_entry) + CACHE_LINE; at += CACHE_LINE)
            __builtin_prefetch((const char *)&profile->entries.items[number - 1] +
                               MIN(at, sizeof(struct profile_entry) - 1));
    }
    for (size_t i = 0; i < count; i++) profile_add_sample(profile, samples[i].time, &samples[i].entry);
}

size_t profile_join_entries(struct profile_entry *entries, size_t count, const uint32_t *new_ids, struct map *index)
{
    map_clear(index);
    for (size_t i = 0; i < count; i++) {
        struct profile_entry entry = entries[i];
        entry.thread = new_ids[entry.thread];
        uint64_t key = MAP_PAIR(entry.thread, entry.stack);
        if (map_get(index, key)) {
            weights_add(entries[map_get(index, key) - 1].weights, entry.weights);
        } else {
            entries[index->count] = entry;
            map_put(index, key, index->count + 1);
        }
    }
    return index->count;
}

void profile_drop_stacks(struct profile *profile, uint32_t *const *kept, size_t count)
{
    profile->entries.count = profile->timeline.count = 0;
    map_clear(&profile->entry_index);
    map_clear(&profile->last_span);

    AUTO_FREE uint32_t *ids = alloc_zeroed(profile->stacks.count, sizeof *ids);
    const struct stack *stacks = profile->stacks.items;
    for (size_t i = 0; i < count; i++)
        for (uint32_t id = *kept[i]; id != STACK_EMPTY && !ids[id]; id = stacks[id].parent) ids[id] = id;
    /* In place: no id rises, so each stack is read before its slot is taken. */
    map_clear(&profile->stack_index);
    for (size_t id = 1, end = EXCHANGE(profile->stacks.count, 1); id < end; id++)
        if (ids[id]) ids[id] = profile_stack(profile, ids[stacks[id].parent], stacks[id].frame);
    for (size_t i = 0; i < count; i++) *kept[i] = ids[*kept[i]];
}

void profile_add_note(struct profile *profile, const char *note)
{
    note = profile_string(profile, note);
    VEC_EACH (known, &profile->notes)
        if (*known == note) return;
    VEC_PUSH(&profile->notes, note);
}

struct line_range profile_source_range(const struct frame *frame)
{
    enum {
        SHORT_FUNCTION = 40,
        AROUND = 3,
    };
    int32_t line = frame->line;
    if (!*frame->file || line <= 0 || line >= INT32_MAX - AROUND) return (struct line_range){0};
    /* Module-level code often holds settings and secrets, so its neighbouring lines are not kept. */
    if (strcmp(frame->name, "<module>") == 0) return (struct line_range){line, line + 1};
    bool whole = frame->first_line > 0 && frame->first_line <= line && line - frame->first_line <= SHORT_FUNCTION;
    return (struct line_range){whole ? frame->first_line : line > AROUND ? line - AROUND : 1, line + AROUND + 1};
}

static const struct source_line *find_source(const struct profile *profile, const char *file, int32_t number,
                                             uint64_t *key)
{
    *key = map_hash(&file, sizeof file, (uint32_t)number);
    for (uintptr_t found; (found = map_get(&profile->source_index, *key)); ++*key) {
        const struct source_line *line = &profile->source.items[found - 1];
        if (line->file == file && line->number == number) return line;
    }
    return NULL;
}

void profile_add_source(struct profile *profile, const struct source_line *line)
{
    const char *file = profile_string(profile, line->file);
    uint64_t key;
    if (find_source(profile, file, line->number, &key)) return;
    VEC_PUSH(&profile->source, (struct source_line){file, line->number, profile_string(profile, line->text)});
    map_put(&profile->source_index, key, profile->source.count);
}

void profile_drop_source(struct profile *profile)
{
    profile->source.count = 0;
    map_clear(&profile->source_index);
}

const char *profile_source(const struct profile *profile, const char *file, int32_t number)
{
    uint64_t key;
    const struct source_line *line = find_source(profile, file, number, &key);
    return line ? line->text : NULL;
}

uint64_t profile_total(const struct profile *profile, enum weight weight)
{
    uint64_t total = 0;
    VEC_EACH (entry, &profile->entries) total += entry->weights[weight];
    return total;
}

bool profile_has(const struct profile *profile, enum weight weight)
{
    return profile->weights & WEIGHT_BIT(weight);
}

uint64_t profile_span_length(const struct profile *profile, const struct profile_span *span)
{
    return span->weights[profile_has(profile, WEIGHT_WALL) ? WEIGHT_WALL : WEIGHT_CPU];
}
