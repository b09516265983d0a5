/* Preloaded into pyprof: the files of /proc whose names are in $HIDDEN do not exist, as under gVisor. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_hidden(const char *path)
{
    const char *hidden = getenv("HIDDEN");
    char words[256], word[64];
    if (!hidden || strncmp(path, "/proc/", strlen("/proc/")) != 0) return 0;
    snprintf(words, sizeof words, " %s ", hidden);
    snprintf(word, sizeof word, " %s ", strrchr(path, '/') + 1);
    return strstr(words, word) != NULL;
}

int hiding_open(const char *path, int flags, ...) __asm__("open64");
int hiding_open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (!is_hidden(path)) return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    errno = ENOENT;
    return -1;
}
