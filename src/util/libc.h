/*
 * The functions of POSIX and GNU that portable code may call beyond C11. Windows' C library lacks them, so a port
 * must link them in. Anything that involves the operating system belongs in platform/ instead.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int fnmatch(const char *pattern, const char *text, int flags);

#ifdef _WIN32
#define PRINTF_FORMAT(string, first) __attribute__((format(gnu_printf, string, first)))

FILE *open_memstream(char **bytes, size_t *size);
void *reallocarray(void *items, size_t count, size_t size);
void qsort_r(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *), void *context);
void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size);
void *memrchr(const void *bytes, int wanted, size_t size);
char *stpcpy(char *to, const char *from);
char *strcasestr(const char *text, const char *wanted);
char *strchrnul(const char *text, int wanted);
char *strndup(const char *text, size_t most);
char *strsep(char **text, const char *separators);
int strverscmp(const char *a, const char *b);
#else
#define PRINTF_FORMAT(string, first) __attribute__((format(printf, string, first)))
#endif
