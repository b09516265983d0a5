/*
 * A name in an open folder. Whatever happens to the path that led there, calls such as openat() and renameat() stay in
 * that folder.
 */
#pragma once

#include <sys/stat.h>

#include "util/error.h"

struct dir_entry {
    int folder;
    char *name;
    bool exists;
    struct stat status; /* if it exists */
    bool is_proc_link;  /* such as /proc/1/fd/2, which only the kernel can follow; `status` is of where it leads */
};

/*
 * Follows the path as the kernel would, except that root follows no link of another user's: that user could aim it at
 * any file. The last name need not exist, and a link there is followed only with `follows_last`. On failure `cause` has
 * a phrase such as strerror() gives. Call dir_entry_deinit() whatever the result.
 */
bool dir_entry_init(struct dir_entry *entry, const char *path, bool follows_last, struct error *cause);
void dir_entry_deinit(struct dir_entry *entry);

/* Fails if the entry has become a link since. Only with O_CREAT does the kernel refuse a file planted in /tmp. */
int dir_entry_open(const struct dir_entry *entry, int flags, mode_t mode);
/* Gives the entry's name to another file of the folder. Without `replaces`, it fails with EEXIST if the name is taken.
 */
bool dir_entry_rename_to(const struct dir_entry *entry, const char *old_name, bool replaces);
