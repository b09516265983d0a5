/* The system's numbers for processes and threads. On Linux both are the same type as pid_t. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

typedef int32_t process_id;
typedef int32_t thread_id;

typedef VEC(int32_t) pid_list; /* of either */

/* Something that the platform keeps open in a caller's struct. Only the platform uses its value. */
typedef int os_handle;
