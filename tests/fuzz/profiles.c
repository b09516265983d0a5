#include "profiles.h"

#include "export/diff/diff.h"
#include "import/input.h"

static bool load(struct profile *profile, const void *bytes, size_t size, const struct filter *filter)
{
    profile_init(profile);
    profile->keeps_timeline = true;
    FILE *file = alloc_check(fmemopen((void *)bytes, size, "r"));
    CLEANUP(input_deinit) struct input input;
    CLEANUP(join_deinit) struct join join = {.into = profile, .filter = filter};
    struct error error = {0};
    bool loaded =
        input_init(&input, file, "input", &error) &&
        input_join(&input, (struct input_choices){.decimals = input.import.decimals}, &join, &error) == INPUT_JOINED;
    fclose(file);
    FUZZ_CHECK(loaded == !*error.message);
    return loaded;
}

static void write_out(const struct export_format *format, const struct profile *profile,
                      const struct export_options *options)
{
    FILE *out = alloc_check(fopen("/dev/null", "we"));
    format->write(out, profile, options);
    fclose(out);
}

static void write_diff(struct profile *after, const void *file, size_t size, struct export_options options)
{
    CLEANUP(profile_deinit) struct profile before;
    FUZZ_CHECK(load(&before, file, size, &(struct filter){0}));
    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &before, after, options.weight, options.threads);
    options.diff = &diff;
    for (const struct export_format *format = export_formats; format->name; format++)
        if (diff_format_for(format)) write_out(diff_format_for(format), after, &options);
}

void profiles_read(const void *file, size_t size)
{
    if (!size) return;
    /* The choices follow from the file, so that the fuzzer varies them for free. */
    uint64_t choice = map_hash(file, size, 0);
    CLEANUP(profile_deinit) struct profile profile;
    if (!load(&profile, file, size, &(struct filter){.hides_native = choice & 1})) return;
    struct export_options options = {.weight = weight_default(profile.weights),
                                     .threads = choice & 2,
                                     .processes = choice & 4,
                                     .callers = choice & 8,
                                     .rows = (choice >> 8 & 0xff) % (ROWS_TREE + 1)};
    size_t formats = 0;
    while (export_formats[formats].name) formats++;
    size_t chosen = (choice >> 16) % (formats + 1);
    if (chosen < formats)
        write_out(&export_formats[chosen], &profile, &options);
    else
        write_diff(&profile, file, size, options);
}
