/* What a descriptor of another process refers to. Nothing here reads from it, writes to it or changes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct descriptor {
    pid_t pid, tid;
    int number;
    int copy;      /* our own descriptor for the same open file, or -1 */
    char path[48]; /* its link in /proc */
    struct stat file;
};

/* Call descriptor_deinit() only after success. */
bool descriptor_init(struct descriptor *descriptor, pid_t pid, pid_t tid, int number);
void descriptor_deinit(struct descriptor *descriptor);

/* Whether the process's descriptors can be examined at all. */
bool descriptor_can_examine(pid_t pid);

/* Whether calls on it wait, as they do without O_NONBLOCK. */
bool descriptor_blocks(const struct descriptor *descriptor);
int64_t descriptor_position(const struct descriptor *descriptor);
/* For a socket: whether it carries a stream of bytes, and not messages. */
bool descriptor_is_stream(const struct descriptor *descriptor);
/* For a pipe that the process can read: how many bytes it holds. */
int descriptor_bytes_in_pipe(const struct descriptor *descriptor);
/* For a socket or a terminal: how many bytes a read waits for, by SO_RCVLOWAT or VMIN. 1 if that is not known. */
int descriptor_low_water(struct descriptor *descriptor);
