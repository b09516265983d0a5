/*
 * The interpreter tells a profile function of built-in functions, but not of other callable objects. So for --builtins
 * the agent hooks the tp_call slot of their types, and turns off the vectorcall protocol, which would bypass the slot.
 */
#pragma once

/* All need the GIL. */
void call_slots_install(const void *own_profile_function);
void call_slots_remove(void);
/* Hooks the types that an import has added. Call it at each event, with the built-in that has returned, or NULL. */
void call_slots_hook_new_types(const void *builtin);
