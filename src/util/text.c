#include "util/text.h"

#include <string.h>
#include <unistr.h>

#include "util/alloc.h"

enum {
    REPLACEMENT = 0xfffd,
    REPLACEMENT_SIZE = 3
};

static bool is_safe(ucs4_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    return !control && character != 0x2028 && character != 0x2029 && character != 0xfffe && character != 0xffff;
}

char *text_from_bytes(const void *bytes, size_t size)
{
    uint8_t *text = alloc_zeroed(size + 1, REPLACEMENT_SIZE);
    size_t length = 0;
    for (size_t at = 0; at < size;) {
        ucs4_t character;
        at += (size_t)u8_mbtouc(&character, (const uint8_t *)bytes + at, size - at);
        length += (size_t)u8_uctomb(text + length, is_safe(character) ? character : REPLACEMENT, 4);
    }
    return (char *)text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes)) prefixes++;
    return *prefixes != NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_skip_bom(char *text)
{
    static const char mark[] = u8"\uFEFF";
    return text_starts_with(text, mark) ? text + strlen(mark) : text;
}
