#include "agent/calls/text.h"

#include <string.h>

#include "agent/calls/python.h"
#include "cpython/strings.h"

void text_append(struct text *text, const char *string)
{
    while (*string && text->size < sizeof text->bytes) text->bytes[text->size++] = (uint8_t)*string++;
}

bool text_append_object(struct text *text, uint64_t object)
{
    struct characters characters;
    size_t size = sizeof text->bytes - text->size;
    if (!object || !strings_locate_name(python_reader(), object, &characters)) return false;
    if (strings_copy(NULL, characters, text->bytes + text->size, &size)) text->size += size;
    return true;
}

bool text_has_prefix(const struct text *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text->size >= size && memcmp(text->bytes, prefix, size) == 0;
}

bool text_has_suffix(const struct text *text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text->size >= size && memcmp(text->bytes + text->size - size, suffix, size) == 0;
}

uint64_t text_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t text_hash(uint64_t hash, const struct text *text)
{
    return text_hash_bytes(hash, text->bytes, text->size);
}
