/*
 * Writing an output file without harm to another file or another run. If the file of that name must not be replaced,
 * the new one gets the next free name, such as run-2.pyprof. On failure `cause` has a phrase such as strerror() gives.
 */
#pragma once

#include "platform/dir_entry.h"

enum {
    /* The most handles that a function here has open at once. */
    ATOMIC_FILE_DESCRIPTORS = 4
};

enum replacement {
    REPLACES_ANY,
    REPLACES_OLD,  /* not a file that another run is writing, or has written since this one began */
    REPLACES_NONE, /* for a name that pyprof chose */
};

struct output_rules {
    enum replacement replacement;
    bool is_private; /* a new file is for its owner alone */
    int64_t since;   /* when this run began, by the file system's clock; set by atomic_file_check() */
};

struct atomic_file {
    char *path; /* its actual path, which can differ from `wanted` */
    file_handle fd;
    bool is_stream; /* an inherited file, a pipe or a device */
    bool is_new;    /* it replaced no other file */

    /* Private: */
    struct dir_entry entry;
    char *temporary;
    file_handle old_fd; /* the file to be replaced, locked so that no other run takes the name */
    struct output_rules rules;
    char *wanted;
    unsigned names_taken;
};

/* Finds out, without leaving anything behind, whether the path could be written now. `error` also says what to do. */
bool atomic_file_check(const char *path, struct output_rules *rules, struct error *error);

/* Call atomic_file_deinit() after either of these, whatever the result. */
/* For a file that grows during the run. It replaces an old file at once. */
bool atomic_file_open(struct atomic_file *file, const char *path, struct output_rules rules, struct error *cause);
/* For a file that appears whole or not at all: it has a temporary name until atomic_file_commit(). */
bool atomic_file_stage(struct atomic_file *file, const char *path, struct output_rules rules, struct error *cause);
void atomic_file_deinit(struct atomic_file *file);

/* Each closes the file. On success it is at `path`. */
bool atomic_file_commit(struct atomic_file *file, struct error *cause);
bool atomic_file_close(struct atomic_file *file, struct error *cause);

/* The rest is for a file from atomic_file_open(). */
bool atomic_file_write(struct atomic_file *file, const void *bytes, size_t size, struct error *cause);

enum atomic_file_state {
    ATOMIC_FILE_INTACT, /* if it or its folder was renamed, `path` has been updated */
    ATOMIC_FILE_REMOVED,
    ATOMIC_FILE_OVERWRITTEN,
};
enum atomic_file_state atomic_file_examine(struct atomic_file *file);
/* Copies a removed file to a new one at `path`. `fd` keeps its number, and writes to the copy from then on. */
bool atomic_file_restore(struct atomic_file *file, const char *path, struct error *cause);
void atomic_file_remove(struct atomic_file *file);
