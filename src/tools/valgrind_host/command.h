/* The command line that runs the user's command under the tool. */
#pragma once

#include "tools/valgrind_host/options.h"
#include "util/error.h"

typedef VEC(char *) command_line; /* ends with NULL */

/* Returns 0. If Valgrind, the tool or the command is missing, it returns the exit status for that. */
int command_build(command_line *line, const struct emulation_options *options, const char *socket_name,
                  struct error *error);
void command_deinit(command_line *line);

/* Sets PYTHONHASHSEED so that hashes are the same in each run. Returns false if the user has chosen another seed. */
bool command_fix_hash_seed(void);
