#include "profile/recording/blocks.h"

#include <zlib.h>

#include "profile/recording/format.h"
#include "util/alloc.h"

enum {
    /* With a higher level or a wider window, zstd's tables would keep pyprof's memory growing for minutes. */
    LEVEL = 3,
    WINDOW_BITS = 18,
    WIDEST_WINDOW_BITS = 24,
    BLOCK_HEAD_SIZE = 8,
};

static uint32_t checksum(const byte_buffer *block)
{
    return (uint32_t)crc32_z(0, block->items, block->count);
}

void block_writer_init(struct block_writer *writer, FILE *out)
{
    *writer = (struct block_writer){out, alloc_check(ZSTD_createCCtx())};
    ZSTD_CCtx_setParameter(writer->context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(writer->context, ZSTD_c_windowLog, WINDOW_BITS);
    byte_buffer header = {0};
    bytes_put(&header, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
    bytes_put_u32(&header, RECORDING_VERSION);
    fwrite(header.items, 1, header.count, out);
    VEC_FREE(&header);
}

static void compress_part(struct block_writer *writer, const byte_buffer *part, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {part->items, part->count, 0};
    size_t pending;
    do {
        uint8_t packed[1 << 14];
        ZSTD_outBuffer output = {packed, sizeof packed, 0};
        pending = ZSTD_compressStream2(writer->context, &output, &input, directive);
        if (ZSTD_isError(pending)) alloc_check(NULL); /* it fails only if memory runs out */
        /* Nothing after a failed write could be read back. */
        if (!ferror(writer->out)) fwrite(packed, 1, output.pos, writer->out);
    } while (input.pos < input.size || (pending && directive != ZSTD_e_continue));
}

void block_writer_put(struct block_writer *writer, const byte_buffer *block, bool last)
{
    byte_buffer head = {0};
    bytes_put_u32(&head, (uint32_t)block->count);
    bytes_put_u32(&head, checksum(block));
    compress_part(writer, &head, ZSTD_e_continue);
    compress_part(writer, block, last ? ZSTD_e_end : ZSTD_e_flush);
    VEC_FREE(&head);
}

void block_writer_deinit(struct block_writer *writer)
{
    ZSTD_freeCCtx(writer->context);
}

void block_reader_init(struct block_reader *reader, struct cursor file)
{
    *reader = (struct block_reader){.context = alloc_check(ZSTD_createDCtx()),
                                    .input = {file.at, cursor_left(&file), RECORDING_HEADER_SIZE}};
    ZSTD_DCtx_setParameter(reader->context, ZSTD_d_windowLogMax, WIDEST_WINDOW_BITS);
}

static enum block_status unpack(struct block_reader *reader, size_t size)
{
    VEC_RESERVE(&reader->block, size);
    reader->block.count = size;
    for (ZSTD_outBuffer output = {reader->block.items, size, 0}; output.pos < size;) {
        size_t before = output.pos + reader->input.pos;
        if (ZSTD_isError(ZSTD_decompressStream(reader->context, &output, &reader->input))) return BLOCK_DAMAGED;
        if (output.pos + reader->input.pos == before) return BLOCK_MISSING;
    }
    return BLOCK_READ;
}

enum block_status block_reader_next(struct block_reader *reader, struct cursor *block)
{
    enum block_status status = unpack(reader, BLOCK_HEAD_SIZE);
    if (status != BLOCK_READ) return status;
    struct cursor head = cursor_over(reader->block.items, BLOCK_HEAD_SIZE);
    uint32_t size = cursor_u32(&head), expected = cursor_u32(&head);
    if (!size || size > RECORDING_LARGEST_BLOCK) return BLOCK_DAMAGED;
    status = unpack(reader, size);
    *block = cursor_over(reader->block.items, size);
    return status == BLOCK_READ && checksum(&reader->block) != expected ? BLOCK_DAMAGED : status;
}

bool block_reader_is_at_end(struct block_reader *reader)
{
    return unpack(reader, 1) == BLOCK_MISSING && reader->input.pos == reader->input.size;
}

void block_reader_deinit(struct block_reader *reader)
{
    ZSTD_freeDCtx(reader->context);
    VEC_FREE(&reader->block);
}
