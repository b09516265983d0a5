/* libFuzzer's entry points. The seeds go to the corpus, which is the last argument. */
#include <sys/stat.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *corpus = (*argv)[*argc - 1];
    struct stat status;
    if (stat(corpus, &status) != 0 || !S_ISDIR(status.st_mode)) return 0;
    byte_buffer seed = {0};
    for (unsigned number = 0; fuzz_seed(number, &seed); number++) {
        AUTO_FREE char *path = alloc_printf("%s/seed-%u", corpus, number);
        FILE *file = fopen(path, "w");
        FUZZ_CHECK(file && fwrite(seed.items, 1, seed.count, file) == seed.count && fclose(file) == 0);
        seed.count = 0;
    }
    VEC_FREE(&seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(data, size);
    return 0;
}
