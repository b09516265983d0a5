#include "tools/memtrace/reader.h"

#include <inttypes.h>
#include <string.h>
#include <zstd.h>

#include "tools/memtrace/format.h"
#include "util/alloc.h"
#include "util/bytes.h"
#include "util/macros.h"

enum {
    INPUT_SIZE = 1 << 16,
    HEADER_SIZE = FORMAT_MAGIC_SIZE + sizeof(uint32_t),
};

struct reader {
    FILE *file;
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer input;
    uint64_t read; /* bytes of the file */
    uint64_t good; /* those up to the end of the last valid chunk */
    uint8_t compressed[INPUT_SIZE];
    uint8_t chunk[FORMAT_LARGEST_CHUNK];
};

static enum trace_status read_header(struct reader *reader)
{
    uint8_t header[HEADER_SIZE];
    reader->read = reader->good = fread(header, 1, sizeof header, reader->file);
    if (!reader->read || memcmp(header, FORMAT_MAGIC, MIN(reader->read, FORMAT_MAGIC_SIZE)) != 0) return TRACE_FOREIGN;
    if (reader->read < sizeof header) return TRACE_CUT;
    struct cursor rest = cursor_over(header + FORMAT_MAGIC_SIZE, sizeof(uint32_t));
    uint32_t version = cursor_u32(&rest);
    return version == FORMAT_VERSION ? TRACE_OK : version ? TRACE_NEWER : TRACE_CORRUPT;
}

static bool has_input(struct reader *reader)
{
    if (reader->input.pos < reader->input.size) return true;
    reader->input = (ZSTD_inBuffer){reader->compressed, fread(reader->compressed, 1, INPUT_SIZE, reader->file), 0};
    reader->read += reader->input.size;
    return reader->input.size;
}

static enum trace_status read_chunk(struct reader *reader, struct trace_decoder *decoder)
{
    ZSTD_outBuffer output = {reader->chunk, sizeof reader->chunk, 0};
    for (size_t wanted = 1; wanted;) {
        if (!has_input(reader)) return TRACE_CUT;
        size_t before = reader->input.pos + output.pos;
        wanted = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);
        if (ZSTD_isError(wanted) || (wanted && reader->input.pos + output.pos == before)) return TRACE_CORRUPT;
    }
    enum trace_status status = trace_decoder_feed(decoder, reader->chunk, output.pos);
    if (status == TRACE_OK) reader->good = reader->read - (reader->input.size - reader->input.pos);
    return status;
}

static void explain(enum trace_status status, const struct reader *reader, struct error *error)
{
    switch (status) {
    case TRACE_OK:
    case TRACE_CONSUMER_STOPPED: break;
    case TRACE_CUT:
        error_set(error,
                  "is truncated: the trace is complete up to byte %" PRIu64 ", and its end is missing; pyprof was "
                  "killed or is still running, the disk filled, or the copy is incomplete",
                  reader->good);
        break;
    case TRACE_CORRUPT:
        error_set(error, "is corrupt after byte %" PRIu64 "; copy or trace it again", reader->good);
        break;
    case TRACE_NEWER: error_set(error, "is in a newer format than this pyprof reads; upgrade pyprof"); break;
    case TRACE_OVERSIZED:
        error_set(error,
                  "describes more code or mappings than pyprof will hold; trace less, with --only or --max-size");
        break;
    case TRACE_FOREIGN:
        error_set(error, "is %s; `pyprof memtrace -- COMMAND` writes one, and `pyprof report` reads recordings",
                  reader->read ? "not a memory trace" : "empty, and so not a memory trace");
        break;
    case TRACE_UNREADABLE: error_set(error, "cannot be read: %m"); break;
    }
}

enum trace_status trace_read(FILE *file, struct trace_decoder *decoder, struct error *error)
{
    AUTO_FREE struct reader *reader = alloc_zeroed(1, sizeof *reader);
    reader->file = file;
    reader->decompressor = alloc_check(ZSTD_createDCtx());
    ZSTD_DCtx_setParameter(reader->decompressor, ZSTD_d_windowLogMax, FORMAT_CHUNK_LOG);
    enum trace_status status = read_header(reader);
    while (status == TRACE_OK && !trace_decoder_trace(decoder)->ended) status = read_chunk(reader, decoder);
    if (status == TRACE_OK && has_input(reader)) status = TRACE_CORRUPT;
    if (ferror(file)) status = TRACE_UNREADABLE;
    explain(status, reader, error);
    ZSTD_freeDCtx(reader->decompressor);
    return status;
}
