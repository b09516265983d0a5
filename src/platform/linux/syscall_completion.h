/*
 * Finishing a system call that a stop has disturbed, so that the program gets the result that it would have got.
 *
 * If a transfer was cut short, the thread is made to transfer the rest, and then gets its registers back with the sum.
 * A call that starts from the beginning each time is only watched until it ends, so that no other stop interrupts it.
 * Either way the thread runs under PTRACE_SYSCALL meanwhile, for as long as the call takes. A signal that the program
 * handles ends the call as it always would. An ignored signal interrupts the call only because the thread is traced, so
 * the call goes on.
 */
#pragma once

#include "platform/linux/return_path.h"
#include "platform/thread_stop.h"

/* Each is for a stopped thread. While `trace->completion` is set afterwards, it runs on and is still traced. */

void completion_begin(struct thread_stop *trace, struct thread_stop_hints *hints);
/* For each later stop. */
void completion_continue(struct thread_stop *trace);

/* Frees the completion, and leaves the thread alone. */
void completion_destroy(struct thread_stop *trace);
/* Whether the result would be in doubt if the tracer were to exit now. */
bool completion_needs_tracer(const struct completion *completion);
