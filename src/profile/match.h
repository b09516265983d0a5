/*
 * Which functions of two profiles are the same, whatever their lines and wherever they are installed.
 *
 * Functions match if they agree in name and in their file's path within its package. The rest are tried by name and
 * the file's base name; then also without the class name, which Nuitka and CPython before 3.11 do not give; and last
 * by name alone, if only one function with that name remains on each side.
 */
#pragma once

#include "profile/profile.h"

/*
 * Makes the frames of each function equal on both sides, and without lines. The profiles then share strings, and
 * can take no more frames.
 */
void match_functions(struct profile *before, struct profile *after);
