/*
 * Valgrind's interface for tools. This folder is a program of its own, which is linked with Valgrind's core and is
 * therefore under GPL-2.0-or-later. It has no C library, and only one of its threads runs at a time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vkiscnums.h>

/* The core has these, but its public headers do not. */
SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord);
/* Moves a descriptor to where the program can neither see nor close it, and makes it close-on-exec. */
Int VG_(safe_fd)(Int fd);
Int VG_(check_executable)(Bool *is_privileged, const HChar *path, Bool allow_privileged);
extern Bool VG_(clo_trace_children);

#define SYSCALL(number, a, b, c, d) \
    VG_(do_syscall)(number, (RegWord)(a), (RegWord)(b), (RegWord)(c), (RegWord)(d), 0, 0, 0, 0)
