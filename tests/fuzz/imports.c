/* Other tools' formats, through to every one of pyprof's. */
#include <string.h>

#include "export/export.h"
#include "import/decode.h"
#include "import/importers.h"
#include "profiles.h"

/* The seeds of binary formats are what pyprof writes for one profile. */
static void write_seed(const char *format, bool unpacks, byte_buffer *seed)
{
    CLEANUP(import_deinit) struct import import;
    import_init(&import, 0);
    struct error error;
    FUZZ_CHECK(collapsed_read(&import, "process 1:\"a\";thread (2): b;f (a.py:1);g;f (a.py:1);h 5\nh;g;i 2", &error));
    AUTO_FREE char *file = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&file, &size));
    export_format_named(format)->write(out, &import.profile, &(struct export_options){0});
    fclose(out);
    bytes_put(seed, file, size);
    FUZZ_CHECK(!unpacks || decode_gzip(seed, &(bool){false}, &error));
}

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    static const char *const seeds[] = {
        "process 1:\"a\";thread (2): b;main (a.py:3);f (libx.so);[gc] 5\r\n[truncated];g_[k] 1.5\n 2\n",
        "# mode: cpu\nP1;T0:2;/x/a.py:f:3;a.py:f:4 100\ntid:5;b.py:g:1 7\n",
        "# mode: full\nP1;T7f:a;a.py:f:3;:GC: 100,1,-4096\nstray\nP1;T2;a.py:f:3 5,0,12\n",
        "process 1:\"a;b\nc\";process 2:\"\";thread (0x3): d;e;<module> (f;g\nh.py:1) 1 0.25\nf (a\nb.py) 2 3\n",
        "\xff\xfe\x61\x01\x3b\x01\x62\x01",
        "{\"shared\":{\"frames\":[{\"name\":\"a\",\"file\":\"a.py\",\"line\":2},{\"name\":\"b\"}]},\"profiles\":["
        "{\"type\":\"sampled\",\"name\":\"Process 1 Thread 2 \\\"x\\\"\",\"unit\":\"seconds\",\"samples\":[[0,1],[1]],"
        "\"weights\":[1,2e9]},{\"type\":\"evented\",\"unit\":\"nanoseconds\",\"events\":["
        "{\"type\":\"O\",\"frame\":0,\"at\":1},{\"type\":\"C\",\"frame\":0,\"at\":5},{\"type\":\"O\",\"frame\":1,"
        "\"at\":9}]}]}",
        "{\"shared\":{\"frames\":[{}]},\"profiles\":[{\"unit\":\"bytes\",\"samples\":[[0]],\"weights\":[4]}]}",
    };
    static const struct {
        const char *format;
        bool unpacks;
    } written[] = {{"pstats", false}, {"pprof", false}, {"pprof", true}};
    if (number < ARRAY_LENGTH(seeds)) {
        bytes_put(seed, seeds[number], strlen(seeds[number]));
        return true;
    }
    number -= ARRAY_LENGTH(seeds);
    if (number < ARRAY_LENGTH(written)) write_seed(written[number].format, written[number].unpacks, seed);
    return number < ARRAY_LENGTH(written);
}

void fuzz_run(const uint8_t *data, size_t size)
{
    profiles_read(data, size);
}
