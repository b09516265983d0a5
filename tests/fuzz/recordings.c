/*
 * The .pyprof file, through to every format. No changed file would pass the checksums, so an input that is not a whole
 * file is taken for the items, and packed here.
 */
#include "profile/recording/blocks.h"
#include "profile/recording/reader.h"
#include "profile/recording/writer.h"
#include "profiles.h"

static void fill(struct profile *profile, weight_set weights)
{
    profile->weights = weights;
    profile->cost = weight_default(weights);
    profile->rate = 100;
    for (int32_t i = 0; i < 3; i++) {
        uint32_t process = profile_add_process(profile, 10 + i, i == 2 ? 0 : PROCESS_NONE, "python");
        profile->processes.items[process].rank = i;
        struct profile_entry sample = {.thread = profile_add_thread(profile, process, 10 + i, "main")};
        for (int32_t depth = 0; depth <= 2 * i; depth++) {
            struct frame frame = {depth == 1 ? "MPI_Wait" : "f", "/a.py", "a.py", "", depth + 1, 1,
                                  (enum frame_kind)(depth % 3)};
            sample.stack = profile_stack(profile, sample.stack, profile_frame(profile, &frame));
        }
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
            sample.weights[weight] = profile_has(profile, weight) ? 7 : 0;
        profile_add_sample(profile, (uint64_t)i * 5000, &sample);
        VEC_PUSH(&profile->memory, (struct memory_reading){(uint64_t)i, process, 9});
    }
    profile_add_source(profile, &(struct source_line){"/a.py", 1, "def f():"});
    profile_add_note(profile, "A note.");
}

static void write_seed(FILE *out, weight_set weights)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.listener = recording_writer_add;
    profile.listener_context = recording_writer_create(out, &profile, true);
    fill(&profile, weights);
    recording_writer_finish(profile.listener_context);
}

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    static const weight_set kinds[] = {
        TIMED_WEIGHTS,
        TIMED_WEIGHTS | INSTRUCTION_KIND_WEIGHTS,
        WEIGHT_BIT(WEIGHT_CALLS) | WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_WALL),
        WEIGHT_BIT(WEIGHT_INSTRUCTIONS) - WEIGHT_BIT(WEIGHT_ALLOCATED),
        WEIGHT_BIT(WEIGHT_COUNT) - WEIGHT_BIT(WEIGHT_CALLS),
    };
    if (number >= ARRAY_LENGTH(kinds)) return false;
    AUTO_FREE char *file = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&file, &size));
    write_seed(out, kinds[number]);
    fclose(out);

    struct cursor bytes = cursor_over(file, size);
    CLEANUP(block_reader_deinit) struct block_reader blocks;
    block_reader_init(&blocks, bytes);
    FUZZ_CHECK(!number || block_reader_next(&blocks, &bytes) == BLOCK_READ);
    bytes_put(seed, bytes.at, cursor_left(&bytes));
    return true;
}

void fuzz_run(const uint8_t *data, size_t size)
{
    if (recording_recognise(cursor_over(data, size))) {
        profiles_read(data, size);
        return;
    }
    AUTO_FREE char *file = NULL;
    size_t file_size;
    FILE *out = alloc_check(open_memstream(&file, &file_size));
    CLEANUP(block_writer_deinit) struct block_writer blocks;
    block_writer_init(&blocks, out);
    block_writer_put(&blocks, &(byte_buffer){(uint8_t *)data, size, size}, true);
    fclose(out);
    profiles_read(file, file_size);
}
