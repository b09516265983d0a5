/* The recording's container: a header, then checksummed blocks in one zstd frame, each readable once it is written. */
#pragma once

#include <stdio.h>
#include <zstd.h>

#include "util/bytes.h"

struct block_writer {
    FILE *out;
    ZSTD_CCtx *context;
};

/* Write errors set the stream's error flag. */
void block_writer_init(struct block_writer *writer, FILE *out);
void block_writer_put(struct block_writer *writer, const byte_buffer *block, bool last);
void block_writer_deinit(struct block_writer *writer);

struct block_reader {
    ZSTD_DCtx *context;
    ZSTD_inBuffer input;
    byte_buffer block;
};

enum block_status {
    BLOCK_READ,
    BLOCK_MISSING, /* the file ends before the block does */
    BLOCK_DAMAGED,
};

/* `file` holds at least the header. */
void block_reader_init(struct block_reader *reader, struct cursor file);
/* The block lasts until the next call. */
enum block_status block_reader_next(struct block_reader *reader, struct cursor *block);
/* After the last block: whether the file ends there. */
bool block_reader_is_at_end(struct block_reader *reader);
void block_reader_deinit(struct block_reader *reader);
