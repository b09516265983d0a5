#include "import/recognise.h"

#include <string.h>

#include "import/decode.h"
#include "import/importers.h"
#include "profile/recording/reader.h"
#include "util/alloc.h"
#include "util/text.h"

#define WHITE " \t\r\n"

static bool is_json(const char *text)
{
    text += strspn(text, WHITE);
    if (*text != '{' && *text != '[') return false;
    char second = text[1 + strspn(text + 1, WHITE)]; /* a stack may begin with [gc] or {closure} */
    return second == '"' || second == '{' || second == (*text == '{' ? '}' : ']') || !second;
}

/* pyinstrument prints its speedscope file after whatever the program printed. */
static const char *find_json(const char *text)
{
    const char *schema = strstr(text, "\"$schema\""), *start = schema;
    while (start && start > text && strchr(WHITE, start[-1])) start--;
    bool opens_object = start && start > text && start[-1] == '{';
    if (opens_object && start - 1 > text + strspn(text, WHITE) && start[-2] == '\n') return start - 1;
    return is_json(text) ? text : NULL;
}

static const char *foreign_by_magic(const char *text)
{
    static const struct {
        const char *magic, *refusal;
    } kinds[] = {
        {"PYPROF\n", "is a recording whose line ends were changed; copy it again, as a binary file"},
        {"PYPROF\r\r", "is a recording whose line ends were changed; copy it again, as a binary file"},
        {"PERFILE2", "is a perf.data file; turn it into collapsed stacks first"},
        {"MOJ\1", "is in Austin's binary format; turn it into text with mojo2austin"},
        {"MOJ\2", "is in Austin's binary format; turn it into text with mojo2austin"},
        {"MOJ\3", "is in Austin's binary format; turn it into text with mojo2austin"},
        {"MOJ\4", "is in Austin's binary format; turn it into text with mojo2austin"},
        {"PK\3\4", "is a zip archive; unpack it first"},
        {"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first"},
        {"\3757zXZ", "is compressed with xz; unpack it first"},
        {"BZh91AY", "is compressed with bzip2; unpack it first"},
        {"# callgrind", "is in callgrind format; " IMPORT_READABLE},
        {"<?xml", "is a picture or other XML; " IMPORT_READABLE},
        {"<svg", "is a picture; " IMPORT_READABLE},
        {"<!", "is a web page; " IMPORT_READABLE},
        {"<html", "is a web page; " IMPORT_READABLE},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (text_starts_with(text, kinds[i].magic)) return kinds[i].refusal;
    return NULL;
}

static const char *foreign_binary(const byte_buffer *bytes)
{
    enum {
        SURELY_TEXT = 4096
    };
    const uint8_t *at = bytes->items;
    if (strlen((const char *)at) >= SURELY_TEXT) return "is damaged: there is a zero byte in its text; copy it again";
    if (bytes->count >= 4 && !at[0] != !at[1] && !at[0] == !at[2] && !at[1] == !at[3])
        return "is a binary file of another kind, or UTF-16 with no byte-order mark; save text as UTF-8";
    return "is a binary file of another kind; " IMPORT_READABLE;
}

struct recognition recognise(const byte_buffer *bytes)
{
    struct cursor file = cursor_over(bytes->items, bytes->count);
    if (recording_recognise(file)) return (struct recognition){.format = FORMAT_RECORDING};
    if (decode_is_gzip(file)) return (struct recognition){.format = FORMAT_GZIP};
    if (decode_is_utf16(file)) return (struct recognition){.format = FORMAT_UTF16};
    if (pstats_recognise(file)) return (struct recognition){.format = FORMAT_PSTATS};

    const char *text = text_skip_bom((char *)bytes->items);
    const char *refusal = bytes->count ? foreign_by_magic(text) : "is empty; record again";
    if (!refusal && memchr(bytes->items, 0, bytes->count)) {
        if (pprof_recognise(file)) return (struct recognition){.format = FORMAT_PPROF};
        refusal = foreign_binary(bytes);
    }
    if (refusal) return (struct recognition){.format = FORMAT_FOREIGN, .refusal = refusal};
    const char *json = find_json(text);
    return (struct recognition){.format = json ? FORMAT_JSON : FORMAT_COLLAPSED, .json = json};
}
