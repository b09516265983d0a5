/*
 * Before 3.12, C code can create a thread state without any event. So the agent hooks a function that each thread calls
 * before its first frame runs, and installs the profile function there. It hooks the frame evaluator or, in versions
 * where that would stop calls from being inlined, the arena allocator, which provides a thread's first chunk of frames.
 *
 * The evaluator is also the cheaper hook, so it counts the calls that it can, with the profile function disabled. That
 * is still needed for built-in functions, for frames that were already running at the start, and for deep frames, where
 * the evaluator's wrapper would use C stack that the program may need.
 */
#pragma once

/* Both need the GIL, and leave in place what belongs to another tool. */
void frame_hooks_install(void);
void frame_hooks_remove(void);
