/*
 * The records of calls that can leave their thread's stack before they end, found by the address of their frame. All
 * threads share them, as any thread can resume a generator. A record belongs to the thread that runs its frame.
 */
#pragma once

#include "agent/calls/globals.h"

/* For a new body. */
void open_calls_reset(void);

/* These three need the GIL. A record is known by its number, and 0 stands for none. */
uint32_t open_calls_find(uint64_t frame);
/* An empty record. It replaces that of an earlier frame at this address, whose end was not seen. */
uint32_t open_calls_add(uint64_t frame);
void open_calls_remove(uint32_t number);

static inline struct calls_open_call *open_calls_get(uint32_t number)
{
    return &globals.body->open_calls[number];
}
