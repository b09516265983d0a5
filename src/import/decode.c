#include "import/decode.h"

#include <limits.h>
#include <string.h>
#include <unistr.h>
#include <zlib.h>

#include "util/alloc.h"
#include "util/macros.h"

enum {
    LARGEST_UNPACKED = 512 << 20,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

static bool starts_with(struct cursor file, const char *magic)
{
    return cursor_left(&file) >= strlen(magic) && memcmp(file.at, magic, strlen(magic)) == 0;
}

static void replace(byte_buffer *bytes, byte_buffer with)
{
    VEC_PUSH(&with, 0);
    with.count--;
    VEC_FREE(bytes);
    *bytes = with;
}

bool decode_is_gzip(struct cursor file)
{
    return starts_with(file, "\x1f\x8b");
}

/* Unpacks every member, as `cat a.gz b.gz` has several, into `out` unless that is NULL. Returns zlib's last status. */
static int inflate_all(const byte_buffer *packed, byte_buffer *out, size_t *size)
{
    z_stream stream = {.next_in = packed->items};
    inflateInit2(&stream, GZIP_WINDOW_BITS);
    alloc_check(stream.state);
    const uint8_t *end = packed->items + packed->count;
    int status = Z_OK;
    for (*size = 0; status == Z_OK && *size <= LARGEST_UNPACKED;) {
        uint8_t chunk[1 << 16];
        stream.avail_in = (uInt)MIN(end - stream.next_in, INT_MAX);
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        *size += sizeof chunk - stream.avail_out;
        if (out) bytes_put(out, chunk, sizeof chunk - stream.avail_out);
        while (status == Z_STREAM_END && stream.next_in < end && !*stream.next_in) stream.next_in++; /* padding */
        if (status == Z_STREAM_END && stream.next_in < end) status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status;
}

bool decode_gzip(byte_buffer *bytes, bool *is_cut, struct error *error)
{
    /* The first pass only measures, so that a file which is too large takes no memory. */
    size_t size;
    int status = inflate_all(bytes, NULL, &size);
    if (size > LARGEST_UNPACKED)
        return error_set(error, "unpacks past the limit of %d MiB; if it is a profile, unpack it with gunzip first",
                         LARGEST_UNPACKED >> 20);
    *is_cut = status == Z_BUF_ERROR;
    if (status != Z_STREAM_END && !(*is_cut && size))
        return error_set(error, "is a gzip file that is %s; copy it again, as a binary file",
                         *is_cut ? "cut short" : "damaged");
    byte_buffer unpacked = {alloc_zeroed(size + 1, 1), 0, size + 1};
    inflate_all(bytes, &unpacked, &size);
    replace(bytes, unpacked);
    return true;
}

bool decode_is_utf16(struct cursor file)
{
    return starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff");
}

bool decode_utf16(byte_buffer *bytes, struct error *error)
{
    uint16_t *units = (uint16_t *)bytes->items;
    size_t count = bytes->count / sizeof *units, size = 0;
    bool is_big_endian = bytes->items[0] == 0xfe;
    const uint8_t *high = bytes->items + !is_big_endian, *low = bytes->items + is_big_endian;
    for (size_t i = 0; i < count; i++) units[i] = (uint16_t)(high[2 * i] << 8 | low[2 * i]);
    uint8_t *text = bytes->count % sizeof *units ? NULL : u16_to_u8(units, count, NULL, &size);
    if (!text) return error_set(error, "begins as UTF-16, but the rest is not UTF-16; save all of it as UTF-8");
    replace(bytes, (byte_buffer){text, size, size});
    return true;
}
