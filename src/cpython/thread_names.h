/* The names that the threading module gives to threads. */
#pragma once

#include "cpython/objects.h"

/* The address of threading._active in one interpreter, or 0 while the module is not imported. It does not move. */
uint64_t thread_names_registry(struct object_reader reader, uint64_t interp);

/* Appends the name of the thread whose pthread_t is given. Returns false if the module does not know it. */
bool thread_names_append(struct object_reader reader, uint64_t registry, uint64_t pthread, byte_buffer *name);
