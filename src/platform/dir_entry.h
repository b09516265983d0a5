/*
 * A name in an open folder, for creating and replacing files safely. Every function here stays in that folder, whatever
 * happens to the path that led there. On failure errno says why.
 */
#pragma once

#include "platform/file.h"
#include "util/error.h"

struct dir_entry {
    file_handle folder;
    char *name;
    bool exists;
    struct file_info info; /* if it exists */
    bool is_magic_link;    /* a link to some process's open file, which `info` describes; it cannot be replaced */
};

/*
 * Follows the path as the system would, except that root follows no other user's link: that user could point it at any
 * file. The last name need not exist, and a link there is followed only with `follows_last`. On failure `cause` has a
 * phrase such as strerror() gives. Call dir_entry_deinit() whatever the result.
 */
bool dir_entry_init(struct dir_entry *entry, const char *path, bool follows_last, struct error *cause);
void dir_entry_deinit(struct dir_entry *entry);

/* All but the first give a handle that can read too. */
enum open_mode {
    OPEN_STREAM, /* to append to a pipe or a device. It may wait for a reader; Ctrl-C then ends pyprof. */
    OPEN_OLD,
    OPEN_OLD_WITHOUT_WAITING,
    OPEN_NEW,         /* fails with EEXIST if the name is taken */
    OPEN_NEW_PRIVATE, /* the same, for a file that only its owner may read */
};

/* Fails if the entry has become a link, or is a file that another user planted in a shared folder such as /tmp. */
file_handle dir_entry_open(const struct dir_entry *entry, enum open_mode mode);
bool dir_entry_is_writable(const struct dir_entry *entry);

/* These three take another name in the entry's folder. */
/* For writing, with OPEN_NEW or OPEN_NEW_PRIVATE. With a `model`, the new file gets that file's permissions instead. */
file_handle dir_entry_create_beside(const struct dir_entry *entry, const char *name, enum open_mode mode,
                                    const struct file_info *model);
/* Gives that file the entry's name in one step. Without `replaces`, it fails with EEXIST if the name is taken. */
bool dir_entry_rename_from(const struct dir_entry *entry, const char *name, bool replaces);
bool dir_entry_remove(const struct dir_entry *entry, const char *name);
