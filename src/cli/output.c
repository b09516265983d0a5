#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"
#include "os/signals.h"
#include "resolve/origin.h"
#include "util/alloc.h"
#include "util/text.h"

static bool expand(FILE *out, char placeholder, struct output_facts facts)
{
    char text[HOST_NAME_MAX + 1] = "";
    struct tm local;
    switch (placeholder) {
    case '%': return fputc('%', out) >= 0;
    case 'p': return fprintf(out, "%d", facts.pid) >= 0;
    case 'r': return fprintf(out, "%d", MAX(origin_rank(getpid()), 0)) >= 0;
    case 'h': return gethostname(text, sizeof text - 1) == 0 && fputs(text, out) >= 0;
    case 't': { /* RFC 3339, which has a colon in the zone */
        int length = (int)strftime(text, sizeof text, "%FT%T%z", localtime_r(&facts.start, &local));
        return fprintf(out, "%.*s:%s", length - 2, text, text + length - 2) >= 0;
    }
    default: return false;
    }
}

static char *expand_all(const char *pattern, struct output_facts facts)
{
    char *path = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&path, &size));
    for (; *pattern; pattern++) {
        if (*pattern == '%' && expand(out, pattern[1], facts))
            pattern++;
        else
            fputc(*pattern, out);
    }
    fclose(out);
    return alloc_check(path);
}

/* The descriptor that a path stands for, or -1. Its file, perhaps a log, must be added to and not replaced. */
static int descriptor_of(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    bool numbered = text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/");
    return numbered && access(path, F_OK) == 0 ? (int)strtol(text_base_name(path), NULL, 10) : -1;
}

/* A named pipe waits for its reader, and the user must be able to give up. */
static int open_special(const char *path)
{
    sigset_t endings = signals_only(SIGINT), before;
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &endings, &before);
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

/* A pipe or a device cannot be replaced by renaming. */
static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

char *output_path(const char *pattern, struct output_facts facts)
{
    AUTO_FREE char *path = expand_all(pattern, facts);
    if (!facts.rotations || descriptor_of(path) >= 0 || is_special(path)) return TAKE(path);
    facts.start = facts.previous_start;
    AUTO_FREE char *previous = expand_all(pattern, facts);
    if (strcmp(path, previous) != 0) return TAKE(path);

    const struct export_format *format = export_format_for_path(path);
    const char *extension =
        format ? path + strlen(path) - strlen(format->extension) : strrchr(text_base_name(path), '.');
    if (!extension) extension = path + strlen(path);
    return alloc_printf("%.*s.%u%s", (int)(extension - path), path, facts.rotations + 1, extension);
}

/* A symbolic link stays, and what it points to is replaced. */
static char *final_path(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : alloc_string(path);
}

static int create_beside(const char *path, char **temporary)
{
    *temporary = alloc_printf("%.*s.pyprof-XXXXXX", (int)(text_base_name(path) - path), path);
    return mkostemp(*temporary, O_CLOEXEC);
}

static bool can_write(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        errno = EISDIR;
        if (S_ISDIR(status.st_mode) || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return false;
        if (!S_ISREG(status.st_mode)) return true;
    } else if (errno != ENOENT || !*text_base_name(path)) {
        return false;
    }
    AUTO_FREE char *final = final_path(path);
    AUTO_FREE char *temporary = NULL;
    AUTO_CLOSE int fd = create_beside(final, &temporary);
    if (fd < 0) return false;
    unlink(temporary);
    return write(fd, "", 1) == 1; /* the disk may be full */
}

bool output_check(const char *path, struct error *error)
{
    if (descriptor_of(path) >= 0 || can_write(path)) return true;
    return error_set(error, "cannot write '%s': %m; %s", path,
                     errno == ENOENT ? "create its folder first" : "choose another file with -o");
}

/* Takes the descriptor. */
static bool write_to(int fd, const struct document *document)
{
    if (fd < 0) return false;
    FILE *out = alloc_check(fdopen(fd, "w"));
    if (document->finished.at)
        fwrite(document->finished.at, 1, cursor_left(&document->finished), out);
    else
        document->format->write(out, document->profile, document->options);
    bool written = fflush(out) == 0 && !ferror(out);
    int cause = errno;
    bool closed = fclose(out) == 0;
    if (!written) errno = cause;
    return written && closed;
}

static mode_t mode_for(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) return status.st_mode & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static bool replace_file(const char *path, const struct document *document)
{
    AUTO_FREE char *final = final_path(path);
    AUTO_FREE char *temporary = NULL;
    int fd = create_beside(final, &temporary);
    if (fd < 0) return false;
    fchmod(fd, mode_for(final));
    if (write_to(fd, document) && rename(temporary, final) == 0) return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

FILE *output_open(const char *path)
{
    int descriptor = descriptor_of(path);
    int fd = descriptor >= 0    ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
             : is_special(path) ? open_special(path)
                                : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    return fd < 0 ? NULL : alloc_check(fdopen(fd, "w"));
}

void output_announce(const char *path, const struct export_format *format)
{
    bool printed = descriptor_of(path) == STDOUT_FILENO;
    if (printed && strcmp(format->name, "text") == 0) return; /* the user is looking at it */
    message_note("wrote %s (%s)", printed ? "to stdout" : path, format->name);
}

void output_rescue(const struct document *document)
{
    const char *folder = getenv("TMPDIR"), *extension = document->format->extension;
    AUTO_FREE char *path = alloc_printf("%s/pyprof-XXXXXX%s", folder ? folder : P_tmpdir, extension);
    int fd = mkostemps(path, (int)strlen(extension), O_CLOEXEC);
    if (write_to(fd, document))
        message_note("wrote %s instead", path);
    else if (fd >= 0)
        unlink(path);
}

bool output_write(const char *path, const struct document *document)
{
    int descriptor = descriptor_of(path);
    bool written = descriptor >= 0    ? write_to(dup(descriptor), document)
                   : is_special(path) ? write_to(open_special(path), document)
                                      : replace_file(path, document);
    if (written) {
        output_announce(path, document->format);
    } else if (errno == EPIPE) { /* the reader has seen enough */
        return true;
    } else {
        message_error("cannot write '%s': %s", path, strerror(errno));
        output_rescue(document);
    }
    return written;
}
