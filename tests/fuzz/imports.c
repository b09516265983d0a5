/* Collapsed stacks and speedscope files, through to every format. */
#include <string.h>

#include "profiles.h"

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    static const char *const seeds[] = {
        "process 1:\"a\";thread (2): b;main (a.py:3);f (libx.so);[gc] 5\r\n[truncated];g_[k] 1.5\n 2\n",
        "# mode: cpu\nP1;T0:2;/x/a.py:f:3;a.py:f:4 100\ntid:5;b.py:g:1 7\n",
        "{\"shared\":{\"frames\":[{\"name\":\"a\",\"file\":\"a.py\",\"line\":2},{\"name\":\"b\"}]},\"profiles\":["
        "{\"type\":\"sampled\",\"name\":\"Process 1 Thread 2 \\\"x\\\"\",\"unit\":\"seconds\",\"samples\":[[0,1],[1]],"
        "\"weights\":[1,2e9]},{\"type\":\"evented\",\"unit\":\"nanoseconds\",\"events\":["
        "{\"type\":\"O\",\"frame\":0,\"at\":1},{\"type\":\"C\",\"frame\":0,\"at\":5},{\"type\":\"O\",\"frame\":1,"
        "\"at\":9}]}]}",
        "{\"shared\":{\"frames\":[{}]},\"profiles\":[{\"unit\":\"bytes\",\"samples\":[[0]],\"weights\":[4]}]}",
    };
    if (number < ARRAY_LENGTH(seeds)) bytes_put(seed, seeds[number], strlen(seeds[number]));
    return number < ARRAY_LENGTH(seeds);
}

void fuzz_run(const uint8_t *data, size_t size)
{
    profiles_read(data, size);
}
