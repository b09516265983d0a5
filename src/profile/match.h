/*
 * Which functions of two profiles are the same, whatever their lines and wherever they are installed.
 *
 * First those that agree in name and in their file's path within its package. Of the rest, those that agree in the
 * file's base name; then also without their class, which interpreters before 3.11 and Nuitka do not tell; and last
 * those whose name only one function is left with on each side.
 */
#pragma once

#include "profile/profile.h"

/*
 * Makes the frames of each function equal on both sides, and without lines. The profiles then share strings, and
 * can take no more frames.
 */
void match_functions(struct profile *before, struct profile *after);
