/*
 * Placing the frames that Nuitka's functions link into the thread state. They have the names, files and lines of the
 * Python source, with symbols or without, but no eval call runs them and no marker says where on the C stack they are.
 */
#pragma once

#include "resolve/merge.h"
#include "resolve/native_names.h"
#include "resolve/python_names.h"

struct nuitka_frames {
    struct native_names *native;
    struct python_names *python;
    VEC(bool) covered; /* by native frame: hidden, as a Python frame stands for it or its place among them is unknown */
    struct map functions; /* from a native function's frame to that of the Python function which it was seen to run */
    placed_frames spare;
};

void nuitka_frames_deinit(struct nuitka_frames *nuitka);

/* After merge_place, adds the compiled frames to those of `merge`. */
void nuitka_frames_place(struct nuitka_frames *nuitka, struct merge *merge, process_id pid);
bool nuitka_frames_cover(const struct nuitka_frames *nuitka, size_t native_index);

/* For a site with ROLE_NUITKA whose function has no frame linked: it cannot raise, or is starting or ending. */
uint32_t nuitka_frames_unlinked(struct nuitka_frames *nuitka, struct site *site);
