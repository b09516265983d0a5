#include "cpython/secrets.h"

#include <ctype.h>
#include <string.h>

#include "util/alloc.h"
#include "util/vec.h"

/* Searched for in the result of split_words. A space here matches the start or the end of a word. */
static const char *const patterns[] = {
    "password",     "passwd",          "passphrase", "passcode",  " pass ",      "dbpass",         "pwd ",
    " pw ",         " pin ",           " otp ",      " totp ",    "secret",      "credential",     " creds ",
    " auth ",       "authorization",   "bearer",     " jwt ",     "token ",      "access tokens ", "api tokens ",
    "auth tokens ", "refresh tokens ", "cookie",     "sessionid", "session id ", " dsn ",          "connection string ",
    "conn str",     "conninfo",
};
/* "key" alone usually means the key of a dict, so it counts only after one of these. */
static const char *const kinds_of_key[] = {"access",  "account",    "api",     "app",     "auth",   "client",
                                           "crypto",  "encryption", "hmac",    "license", "master", "priv",
                                           "private", "session",    "signing", "ssh"};

static bool starts_word(const char *name, size_t at, size_t size)
{
    unsigned char before = at ? (unsigned char)name[at - 1] : 0,
                  after = at + 1 < size ? (unsigned char)name[at + 1] : 0;
    return isupper((unsigned char)name[at]) && (islower(before) || (isupper(before) && islower(after)));
}

/* Turns "X-APIKey2" into " x api key ", on the heap. */
static char *split_words(const char *name, size_t size)
{
    VEC(char) words = {0};
    VEC_PUSH(&words, ' ');
    for (size_t at = 0; at <= size; at++) {
        bool is_letter = at < size && (unsigned char)name[at] < 0x80 && isalpha((unsigned char)name[at]);
        if ((!is_letter || starts_word(name, at, size)) && VEC_LAST(&words) != ' ') VEC_PUSH(&words, ' ');
        if (is_letter) VEC_PUSH(&words, (char)tolower((unsigned char)name[at]));
    }
    VEC_PUSH(&words, '\0');
    return words.items;
}

static bool names_secret_key(const char *words)
{
    for (const char *key = words; (key = strstr(key, "key")); key++) {
        const char *end = key[-1] == ' ' ? key - 1 : key;
        for (size_t i = 0; i < ARRAY_LENGTH(kinds_of_key); i++) {
            size_t length = strlen(kinds_of_key[i]);
            if ((size_t)(end - words) > length && memcmp(end - length, kinds_of_key[i], length) == 0) return true;
        }
    }
    return false;
}

/* Settings are in capitals, and a setting such as STRIPE_KEY is nearly always a secret. */
static bool names_key_setting(const char *name, size_t size)
{
    static const char suffix[] = "_KEY";
    size_t length = strlen(suffix);
    return size > length && memcmp(name + size - length, suffix, length) == 0;
}

bool secrets_name_is_secret(const char *name, size_t size)
{
    AUTO_FREE char *words = split_words(name, size);
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++)
        if (strstr(words, patterns[i])) return true;
    return names_secret_key(words) || names_key_setting(name, size);
}

bool secrets_find_url_password(const char *text, size_t size, size_t *start, size_t *end)
{
    static const char mark[] = "://";
    const char *limit = text + size;
    for (const char *at = text; (at = memmem(at, (size_t)(limit - at), mark, strlen(mark)));) {
        const char *colon = NULL, *last_at_sign = NULL;
        for (at += strlen(mark); at < limit && *at != '/' && !isspace((unsigned char)*at); at++) {
            if (*at == ':' && !colon) colon = at;
            if (*at == '@') last_at_sign = at;
        }
        if (!colon || !last_at_sign || last_at_sign <= colon + 1) continue;
        *start = (size_t)(colon + 1 - text);
        *end = (size_t)(last_at_sign - text);
        return true;
    }
    return false;
}
