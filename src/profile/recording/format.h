/* The .pyprof file, as docs/recording.md describes it. Released numbers never change. */
#pragma once

#define RECORDING_MAGIC "PYPROF\r\n"

enum {
    RECORDING_VERSION = 1,
    RECORDING_MAGIC_SIZE = sizeof RECORDING_MAGIC - 1,
    RECORDING_HEADER_SIZE = RECORDING_MAGIC_SIZE + 4,
    RECORDING_LARGEST_BLOCK = 1 << 20,
    RECORDING_LONGEST_STRING = 1 << 16,
    RECORDING_MOST_COLUMNS = 64,
    RECORDING_TIME_STEP = 1000, /* nanoseconds */
};

/* A prefix of a file may unpack to FREE bytes plus PER_BYTE times its size. Samples get more: they are not kept. */
enum {
    RECORDING_FREE_TABLES = 1 << 20,
    RECORDING_TABLES_PER_BYTE = 500,
    RECORDING_FREE_SAMPLES = 256 << 20,
    RECORDING_SAMPLES_PER_BYTE = 5000,
};

enum item_type {
    ITEM_STRING = 1,
    ITEM_COLUMNS = 2,
    ITEM_FACTS = 3,
    ITEM_PROGRESS = 4,
    ITEM_FRAME = 5,
    ITEM_STACKS = 6,
    ITEM_PROCESS = 7,
    ITEM_THREAD = 8,
    ITEM_SAMPLES = 9,
    ITEM_SOURCE = 10,
    ITEM_MEMORY = 11,
    ITEM_NOTE = 12,
    ITEM_END = 13,
    ITEM_STATED_TOTAL = 14,
};
