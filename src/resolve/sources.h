/*
 * Copying the source of the functions in a profile's stacks into it, so that it can be read without the files. Each
 * file is read as the process that ran the function sees it: see platform/process_root.h. A process that was
 * never seen alive gives no source.
 */
#pragma once

#include "platform/process_root.h"
#include "profile/profile.h"

/* All zeros is the initial state. It serves one profile. */
struct sources {
    bool copies_late; /* set it to use sources_copy_all(): a container's root is then pinned until the end */

    struct map processes;    /* by pid */
    struct map pinned_roots; /* by identity */
    struct map files;        /* as each was first read; by path, root and user */
    size_t files_size;
    struct map first_texts; /* by path: the hash of the first text that was read there */
    bool noted_change, noted_difference;
    VEC(bool) frame_is_done, stack_is_done; /* by id; a stack counts here only under `first_root` */
    uint64_t first_root;                    /* the identity of the first sampled process's root */
    bool has_several_roots;
    struct map stacks_under_other_roots;
};

void sources_deinit(struct sources *sources);

/* Add a process when it starts a program. If it has ended, an earlier `root` and `folder` serve. They may be NULL. */
void sources_add_process(struct sources *sources, process_id pid, const struct process_root *root, const char *folder);
/* Refresh it now and then, because it may change its root or its user. */
void sources_refresh_process(struct sources *sources, process_id pid);
void sources_remove_process(struct sources *sources, process_id pid);

/* For a sample that has just been taken. It costs two look-ups for a stack that it has seen. */
void sources_copy_sample(struct sources *sources, struct profile *profile, const struct profile_entry *sample);
/* Call it when the profile's stacks get new ids. */
void sources_forget_stacks(struct sources *sources);

/* For a profile that is made after the run. It leaves out the files that have changed since their process was added. */
void sources_copy_all(struct sources *sources, struct profile *profile);
