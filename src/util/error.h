/* Errors on set-up paths: a function returns false or NULL and leaves a message that names the cause and the fix. */
#pragma once

#include <stdbool.h>

#include "util/libc.h"

struct error {
    char message[1024];
};

/* Always returns false, so that a caller can write `return error_set(...)`. The format may use %m. */
bool error_set(struct error *error, const char *format, ...) PRINTF_FORMAT(2, 3);
