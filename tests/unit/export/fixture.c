#include "fixture.h"

#include "util/text.h"

struct profile fixture_empty(void)
{
    struct profile profile;
    profile_init(&profile);
    profile.keeps_timeline = true;
    profile_add_thread(&profile, profile_add_process(&profile, 10, PROCESS_NONE, "python app.py"), 10, "main");
    return profile;
}

struct profile fixture_deep(void)
{
    struct profile profile = fixture_empty();
    uint32_t stack = STACK_EMPTY;
    for (int depth = 0; depth < FIXTURE_DEPTH; depth++) stack = fixture_call(&profile, stack, "f", 1);
    fixture_sample(&profile, 0, stack, 1);
    return profile;
}

static uint32_t below(unsigned *seed, size_t limit)
{
    return (uint32_t)((size_t)rand_r(seed) % limit);
}

static const char *random_name(unsigned *seed)
{
    static const char *const names[] = {"f", "g", "a;b 1", "</metadata>]]>", "\"&'\\", "שלום", "计算🔥", "\xff\n", ""};
    return names[below(seed, ARRAY_LENGTH(names))];
}

static uint32_t random_frame(struct profile *profile, unsigned *seed)
{
    static const char *const paths[] = {"/a/util.py", "/b/util.py", "/<&>;.py", ""};
    struct frame frame = {.name = random_name(seed)};
    frame.file = paths[below(seed, ARRAY_LENGTH(paths))];
    frame.short_file = text_base_name(frame.file);
    frame.library = below(seed, 2) ? "/lib/libm.so" : NULL;
    frame.line = (int32_t)below(seed, 12);
    frame.first_line = (int32_t)below(seed, 2);
    frame.kind = below(seed, FRAME_FAILURE + 1);
    return profile_frame(profile, &frame);
}

static void add_random_sample(struct profile *profile, uint64_t time, unsigned *seed)
{
    struct profile_entry sample = {.thread = below(seed, profile->threads.count)};
    sample.stack = below(seed, profile->stacks.count);
    for (uint32_t calls = below(seed, 4); calls; calls--)
        sample.stack = profile_stack(profile, sample.stack, random_frame(profile, seed));
    for (int weight = 0; weight < TIMED_WEIGHT_COUNT; weight++)
        sample.weights[weight] = below(seed, 4) ? below(seed, RAND_MAX) : 0;
    profile_add_sample(profile, time, &sample);
}

struct profile fixture_random(unsigned seed)
{
    struct profile profile = fixture_empty();
    for (int32_t id = 11; id < 15; id++) {
        uint32_t parent = below(&seed, profile.processes.count);
        uint32_t process = below(&seed, 2) ? parent : profile_add_process(&profile, id, parent, random_name(&seed));
        profile_add_thread(&profile, process, id, random_name(&seed));
    }
    for (uint32_t time = 0, end = below(&seed, 300); time < end; time++) add_random_sample(&profile, time, &seed);
    return profile;
}

struct profile fixture_random_of_every_kind(unsigned seed)
{
    struct profile profile = fixture_random(seed);
    profile.weights = WEIGHT_BIT(WEIGHT_COUNT) - 1;
    profile.cost = below(&seed, WEIGHT_COUNT);
    profile.rate = 100 * below(&seed, 2);
    VEC_EACH (process, &profile.processes) process->rank = (int32_t)below(&seed, 4) - 1;
    VEC_EACH (entry, &profile.entries)
        for (int weight = TIMED_WEIGHT_COUNT; weight < WEIGHT_COUNT; weight++) entry->weights[weight] = below(&seed, 4);
    profile_add_source(&profile, &(struct source_line){"/a/util.py", 3, random_name(&seed)});
    return profile;
}

struct export_options fixture_random_options(unsigned seed)
{
    struct export_options options = {.title = random_name(&seed)};
    options.labels.line = below(&seed, LABEL_NO_LINE + 1);
    options.labels.full_filenames = below(&seed, 2);
    options.weight = below(&seed, TIMED_WEIGHT_COUNT);
    options.weight_chosen = below(&seed, 2);
    options.threads = below(&seed, 2);
    options.processes = below(&seed, 2);
    return options;
}

uint32_t fixture_call(struct profile *profile, uint32_t parent, const char *name, int32_t line)
{
    struct frame frame = {.name = name, .file = "/src/app.py", .short_file = "app.py", .line = line, .first_line = 1};
    return profile_stack(profile, parent, profile_frame(profile, &frame));
}

void fixture_sample(struct profile *profile, uint32_t thread, uint32_t stack, uint64_t samples)
{
    struct profile_entry sample = {thread, stack, {samples, samples * MILLISECOND, 2 * samples * MILLISECOND}};
    profile_add_sample(profile, profile->timeline.count, &sample);
}

char *fixture_write(const char *format, const struct profile *profile, struct export_options options)
{
    size_t size;
    return fixture_write_bytes(format, profile, options, &size);
}

char *fixture_write_bytes(const char *format, const struct profile *profile, struct export_options options,
                          size_t *size)
{
    char *text;
    FILE *out = alloc_check(open_memstream(&text, size));
    export_format_named(format)->write(out, profile, &options);
    assert_int_equal(fclose(out), 0);
    return text;
}
