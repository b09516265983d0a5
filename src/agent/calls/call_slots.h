/*
 * A profile function hears of built-in functions, but not of other callable objects. So for --builtins the agent stands
 * in the tp_call slot of their types, and turns off the vectorcall protocol that would go around it.
 */
#pragma once

/* All need the GIL. */
void call_slots_install(const void *own_profile_function);
void call_slots_remove(void);
/* For the profile function, as a built-in function returns or else with NULL: an import may have brought new types. */
void call_slots_hook_new_types(const void *builtin);
