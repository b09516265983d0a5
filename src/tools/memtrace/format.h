/* The constants of the trace file, which docs/memtrace.md describes. It is a released format: add, and never change. */
#pragma once

/* A skippable zstd frame of 20 bytes, without the version that ends it. */
#define FORMAT_MAGIC "\x50\x2a\x4d\x18\x14\0\0\0pyprof memtrace\n"

enum {
    FORMAT_MAGIC_SIZE = sizeof FORMAT_MAGIC - 1,
    FORMAT_VERSION = 1,
    FORMAT_CHUNK_LOG = 22,
    FORMAT_LARGEST_CHUNK = 1 << FORMAT_CHUNK_LOG,
};

enum format_record {
    FORMAT_SCOPE,
    FORMAT_PROCESS,
    FORMAT_FUNCTION,
    FORMAT_BLOCK,
    FORMAT_MAPPING,
    FORMAT_ACCESSES,
    FORMAT_END,
    FORMAT_FIRST_OPTIONAL = 64, /* a reader skips the unknown ones from here on */
};

enum {
    SCOPE_WHOLE_PROCESS = 1,
    SCOPE_FETCHES = 2,
};

/* The low bits of each entry's first number in FORMAT_ACCESSES. */
enum format_entry {
    ENTRY_BLOCK,
    ENTRY_PART,
    ENTRY_PLACE,
};
enum {
    ENTRY_BITS = 2,
    KIND_BITS = 3,
};
