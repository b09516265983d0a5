/*
 * Seeing a system call through that a stop has disturbed, so that the program gets the result that it would have got.
 *
 * A transfer that was cut short is sent to do the rest, and then gets its registers back with the sum. A call that
 * starts from the beginning each time is only followed, so that no other stop reaches it. Either way the thread runs
 * under PTRACE_SYSCALL meanwhile, for as long as the call takes. A signal that the program takes ends the call as it
 * always would. One that it ignores reaches only a traced thread, and so ends nothing.
 */
#pragma once

#include "platform/linux/return_path.h"
#include "platform/thread_stop.h"

/* Each is for a stopped thread. While `trace->completion` is set afterwards, it runs on and is still traced. */

void completion_begin(struct thread_stop *trace, struct thread_stop_hints *hints);
/* For each later stop. */
void completion_continue(struct thread_stop *trace);

/* Frees it, and leaves the thread alone. */
void completion_destroy(struct thread_stop *trace);
/* Whether the result would be in doubt if the tracer were to exit now. */
bool completion_needs_tracer(const struct completion *completion);
/* Whether the call has returned to the program, whose next few calls are followed for the sake of an error. */
bool completion_has_returned(const struct completion *completion);
