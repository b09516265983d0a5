#include "session/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"

static bool write_document(const struct atomic_file *file, const struct document *document, struct error *cause)
{
    file_handle fd = file_share_for_writing(file->fd);
    if (fd < 0) return error_set(cause, "%m");
    FILE *out = alloc_check(fdopen(fd, "w"));
    if (document->finished.at)
        fwrite(document->finished.at, 1, cursor_left(&document->finished), out);
    else
        document->format->write(out, document->profile, document->options);
    bool written = (fflush(out) == 0 && !ferror(out)) || error_set(cause, "%m");
    int first_errno = errno;
    if (fclose(out) != 0 && written) return error_set(cause, "%m");
    errno = first_errno;
    return written;
}

void output_announce(const char *path, const struct export_format *format)
{
    bool printed = output_name_inherited_file(path) == STDOUT_FILENO;
    if (printed && strcmp(format->name, "text") == 0) return; /* the user is looking at it */
    message_note("wrote %s (%s)", printed ? "to stdout" : path, format->name);
}

char *output_write(const char *path, struct output_rules rules, const struct document *document)
{
    CLEANUP(atomic_file_deinit) struct atomic_file file;
    struct error cause;
    if (atomic_file_stage(&file, path, rules, &cause) && write_document(&file, document, &cause) &&
        atomic_file_commit(&file, &cause)) {
        output_announce(file.path, document->format);
    } else if (errno != EPIPE) { /* a reader that has closed the pipe has seen enough */
        message_error("cannot write '%s': %s", path, cause.message);
        return NULL;
    }
    return alloc_string(file.path);
}

bool output_rescue(const struct document *document)
{
    AUTO_FREE char *path = output_name_temporary(document->format->extension);
    CLEANUP(atomic_file_deinit) struct atomic_file file;
    struct error cause;
    bool written = atomic_file_stage(&file, path, (struct output_rules){REPLACES_NONE, .is_private = true}, &cause) &&
                   write_document(&file, document, &cause) && atomic_file_commit(&file, &cause);
    if (written)
        message_note("wrote %s instead", file.path);
    else
        message_error("cannot write '%s' instead: %s; set TMPDIR to a folder with room", path, cause.message);
    return written;
}

enum output_keeping output_keep(struct atomic_file *file, const char *extension, bool may_move, struct error *cause)
{
    enum atomic_file_state state = atomic_file_examine(file);
    if (state == ATOMIC_FILE_INTACT) return OUTPUT_KEPT;
    error_set(cause, "%s", state == ATOMIC_FILE_REMOVED ? "it was removed" : "another program has changed it");
    if (state != ATOMIC_FILE_REMOVED || !may_move) return OUTPUT_LOST;
    AUTO_FREE char *old_path = alloc_string(file->path);
    AUTO_FREE char *path = output_name_temporary(extension);
    struct error reason;
    if (!atomic_file_restore(file, path, &reason)) {
        error_set(cause, "it was removed, and a copy to '%s' failed: %s", path, reason.message);
        return OUTPUT_LOST;
    }
    message_error("cannot write '%s': it was removed; all of it goes to '%s'", old_path, file->path);
    return OUTPUT_MOVED;
}
