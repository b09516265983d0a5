/* The full-screen display. Curses itself restores the terminal on Ctrl-Z, and follows changes of its size. */
#pragma once

#include <stdio.h>

#include "tools/top/keys.h"

struct top_screen {
    struct screen *curses;
    FILE *keyboard;
    bool stale;
};

/* Returns false, and changes nothing, unless stdout is a terminal that can show a whole screen. */
bool screen_init(struct top_screen *screen);
void screen_deinit(struct top_screen *screen);

/* Restores the terminal until the next drawing, so that messages can be printed. */
void screen_leave(void);

/* Handles the keys that have arrived, up to the first that makes a request. */
enum request screen_take_keys(struct top_screen *screen, struct view *view);
/* Draws if a key was pressed, the size changed, or `stale` was set. */
void screen_update(struct top_screen *screen, struct view *view);
