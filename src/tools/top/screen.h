/* The terminal, for as long as the view is on it. Curses itself gives it back for Ctrl-Z, and follows its size. */
#pragma once

#include <stdio.h>

#include "tools/top/keys.h"

struct top_screen {
    struct screen *curses;
    FILE *keyboard;
    bool stale;
};

/* Returns false, and leaves all as it was, unless stdout is a terminal that can show a whole screen. */
bool screen_init(struct top_screen *screen);
void screen_deinit(struct top_screen *screen);

/* Gives the terminal back until the next drawing, so that messages can be printed. */
void screen_leave(void);

/* Presses the keys that have arrived, up to the first that makes a request. */
enum request screen_take_keys(struct top_screen *screen, struct view *view);
/* Draws if a key was pressed, the size changed, or `stale` was set. */
void screen_update(struct top_screen *screen, struct view *view);
