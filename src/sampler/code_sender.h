/* Turning the addresses of code objects into keys, and sending each code object the first time. */
#pragma once

#include "cpython/objects.h"
#include "cpython/stack.h"
#include "sampler/target.h"

/* All zeros is ready. */
struct code_sender {
    byte_buffer copy;
    struct map keys_by_address; /* within one call */
    struct map sent;
};

void code_sender_deinit(struct code_sender *sender);

/* Returns the key of the code at `address`, or 0 if it cannot be read. */
uint64_t code_sender_send(struct code_sender *sender, struct stream *stream, struct object_reader reader,
                          uint64_t address);

/* Replaces each frame's value by its key, or by 0 if it cannot be read. The frames must keep their code alive. */
void code_sender_translate(struct code_sender *sender, struct target *target, struct object_reader reader,
                           entry_list *entries);
