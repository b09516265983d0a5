/* The connection to pyprof. Once that is lost nothing is sent, and the program runs on. */
#pragma once

#include "pyprof/tool.h"
#include "valgrind/core.h"

struct channel_part {
    const void *bytes;
    size_t size;
};

/* Connects and sends TOOL_HELLO. Call it again in the child of a fork. */
void channel_open(const char *socket_name, int32_t parent);
bool channel_is_open(void);

/* One record, made of two parts. */
void channel_send_parts(uint32_t type, struct channel_part head, struct channel_part tail);
void channel_send(uint32_t type, const void *body, size_t size);
/* Receives the answer to the question just sent. Without one it stores zeros and returns false. */
bool channel_receive(void *answer, size_t size);
