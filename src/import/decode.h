/*
 * Undoing what a file was packed or encoded with. Each function replaces the bytes, and leaves a zero byte after them.
 * Error messages are meant to follow the file's name.
 */
#pragma once

#include "util/bytes.h"
#include "util/error.h"

bool decode_is_gzip(struct cursor file);
/* A file that ends early gives what it holds, and sets `is_cut`. */
bool decode_gzip(byte_buffer *bytes, bool *is_cut, struct error *error);

/* Whether it begins with UTF-16's byte-order mark. */
bool decode_is_utf16(struct cursor file);
/* To UTF-8. */
bool decode_utf16(byte_buffer *bytes, struct error *error);
