/* Telling which values a dump should not show. These are guesses from names and shapes, and err towards masking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SECRET_MASK "<masked>"

/* For the name of a variable, a key or a header, such as DB_PASS, apiKey or X-Auth-Token. */
bool secrets_name_is_secret(const char *name, size_t size);

/* Finds the password of the first URL that has one, as in redis://user:PASSWORD@host. It is never empty. */
bool secrets_find_url_password(const char *text, size_t size, size_t *start, size_t *end);
