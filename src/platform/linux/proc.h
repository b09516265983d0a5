/* Reading and parsing the files of /proc. On failure errno says why. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "platform/process.h"

/* Opens /proc/PID/NAME, close-on-exec. */
int proc_open(pid_t pid, const char *name, int flags);
/* All of /proc/PID/NAME, on the heap, with a zero byte after it. `size` may be NULL. */
char *proc_read(pid_t pid, const char *name, size_t *size);
/* The same for a descriptor, which may be -1. */
char *proc_read_all(int fd, size_t *size);
/* The number in a file of /proc/sys, or 0. */
long proc_read_setting(const char *path);
/* Where the link /proc/PID/NAME leads, on the heap; or NULL. */
char *proc_link(pid_t pid, const char *name);
/* Reads a small /proc file that is kept open, as a string. */
bool proc_reread(int fd, char *buffer, size_t size);

/* The last number on a line of /proc/PID/status, such as "Tgid" or "NSpid". */
bool proc_status_number(pid_t pid, const char *field, long *number);
/* Sets of signals, as they stand for one thread. All are empty if it has ended. */
#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
struct signal_state {
    uint64_t own_pending, pending; /* `pending` includes those sent to the whole process */
    uint64_t blocked, caught;
    uint64_t ignored; /* including those that are ignored by default */
};
struct signal_state proc_signal_state(pid_t tid);
/* Whether pyprof has the capability in effect, within its own user namespace. */
bool proc_has_capability(int capability);
/* Whether the process or thread is gone, or is a zombie. */
bool proc_has_ended(pid_t tid);
/* Whether it has a handler for the signal, or blocks it, as a process that waits for it does. */
bool proc_takes_signal(pid_t pid, int signal);
/* The text of a field of a stat file, counted as in proc(5), from 3 on; or NULL. */
const char *proc_stat_field(const char *stat, int number);
/* The user time in this field of a stat file, plus the system time in the next, in nanoseconds. */
int64_t proc_stat_cpu(const char *stat, int number);

/* These append to `list`: the numbers that name the entries of a folder, and a process's open descriptors. */
bool proc_list_numbers(const char *folder, pid_list *list);
bool proc_descriptors(pid_t pid, pid_list *list);
