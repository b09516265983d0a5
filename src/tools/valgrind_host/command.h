/* The command line that runs the user's command under the tool. */
#pragma once

#include "tools/valgrind_host/options.h"
#include "util/error.h"

typedef VEC(char *) command_line; /* ends with NULL */

/* Returns 0, or else the exit status that a failure calls for: Valgrind, the tool or the command may be missing. */
int command_build(command_line *line, const struct emulation_options *options, const char *socket_name,
                  struct error *error);
void command_deinit(command_line *line);

/* Sets what the command inherits so that its hashes are the same in each run, unless the user has chosen a seed. */
bool command_fix_hash_seed(void);
