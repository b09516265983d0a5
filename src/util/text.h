/* Turning the target's bytes into text that is safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A heap copy in valid UTF-8. Undecodable bytes, control characters, line separators and the non-characters that XML
 * forbids become U+FFFD, so that the result stays on one line and holds no escape sequence for a terminal.
 */
char *text_from_bytes(const void *bytes, size_t size);

bool text_starts_with(const char *text, const char *prefix);
/* `prefixes` ends with NULL. */
bool text_starts_with_any(const char *text, const char *const *prefixes);
bool text_ends_with(const char *text, const char *suffix);
/* Skips a UTF-8 byte-order mark, if the text begins with one. */
char *text_skip_bom(char *text);
/* What follows the last slash. */
const char *text_base_name(const char *path);
