/* Checks that a thread's seccomp filters would not kill it for the system calls of an agent. */
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <sys/types.h>

#include "util/error.h"

/* Whether the filter could answer this system call by killing, for any arguments. */
bool seccomp_may_kill(const struct sock_filter *filter, size_t length, long syscall);

/* For a thread in a ptrace stop. */
bool seccomp_check(pid_t tid, bool follows_forks, struct error *error);
