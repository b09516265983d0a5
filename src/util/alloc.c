#include "util/alloc.h"

#include <errno.h>
#include <unistd.h>

void cleanup_free(void *pointer_variable)
{
    free(*(void **)pointer_variable);
}

void cleanup_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0) close(*fd);
    *fd = -1;
    errno = saved;
}

void *alloc_check(void *pointer)
{
    if (pointer) return pointer;
    fputs("pyprof: out of memory\n", stderr);
    _exit(1);
}

void *alloc_zeroed(size_t count, size_t size)
{
    return alloc_check(calloc(count ? count : 1, size));
}

char *alloc_string(const char *string)
{
    return alloc_check(strdup(string));
}

char *alloc_vprintf(const char *format, va_list arguments)
{
    char *text;
    return alloc_check(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *alloc_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vprintf(format, arguments);
    va_end(arguments);
    return text;
}
