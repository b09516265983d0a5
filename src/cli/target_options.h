/* Parsing struct target_options. */
#pragma once

#include "cli/flags.h"
#include "session/target_options.h"

#define TARGET_ARGUMENTS_HELP "keep the target's arguments, which may hold secrets"
#define TARGET_NATIVE_OPTIONS "--native --no-native --native-all"

void target_options_deinit(struct target_options *target);
/* `names` is as for flags_add(). */
void target_options_add(struct flag_set *set, struct target_options *target, const char *names);
/* Call after parsing: takes the command, and checks that there is either that or -p. */
bool target_options_check(struct flag_set *set, struct target_options *target);
