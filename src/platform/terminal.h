/* What pyprof needs of the user's terminal, beyond what curses does. */
#pragma once

#include <stdio.h>
#include <wchar.h>

/* The number of columns, or 80 if stdout is not a terminal. */
int terminal_width(void);
/* The columns that a character takes, or -1 if the terminal cannot show it. */
int terminal_character_width(wchar_t character);
/* Opens the keyboard, even if stdin is something else, as under xargs. Returns NULL if there is none. */
FILE *terminal_open_keyboard(void);
/* Lets curses learn that the window was resized, whatever state pyprof's parent started it in. */
void terminal_allow_resizing(void);
/* Calls draw(). A Ctrl-Z that comes meanwhile takes effect afterwards; curses alone would ignore it. */
void terminal_draw_deferring_suspend(int (*draw)(void));
