/*
 * C code makes thread states without any event, so the agent stands where each thread passes before its first frame
 * runs, and gives it the profile function there. That is in front of the frame evaluator or, where that would stop
 * calls from being inlined, in front of the allocator of its first chunk of frames.
 *
 * The evaluator is also the cheaper hook, so it counts what it can and silences the profile function meanwhile. It
 * leaves to that the built-in functions, the frames that were running at the start, and deep ones, where it would take
 * C stack that the program may need.
 */
#pragma once

/* Both need the GIL, and leave in place what belongs to another tool. */
void frame_hooks_install(void);
void frame_hooks_remove(void);
