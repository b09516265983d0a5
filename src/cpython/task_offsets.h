/*
 * The table of offsets that _asyncio publishes from 3.14 on, in the section .AsyncioDebug of the extension or, where it
 * is built in, of the interpreter. They move in patch releases and in debug builds.
 *
 * The table is found in memory, by its contents. That also serves a core file, and a process whose files have been
 * replaced: neither has section headers.
 */
#pragma once

#include "cpython/objects.h"

struct task_offsets {
    struct {
        uint64_t size, name, awaited_by, is_task, awaited_by_is_set, coroutine, link;
    } task;
    struct {
        uint64_t size, tasks;
    } interp;
    struct {
        uint64_t size, running_loop, running_task, tasks;
    } tstate;
};

/* `function` is any built-in function of _asyncio. Sets `offsets` only if it finds them. */
bool task_offsets_find(struct task_offsets *offsets, struct object_reader reader, uint64_t function);
