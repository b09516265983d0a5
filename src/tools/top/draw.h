/* Laying the view out on a curses screen of any size. */
#pragma once

#include "tools/top/view.h"

void draw_init_colors(void);
/* How many of the view's rows fit. */
size_t draw_height(void);
void draw_view(struct view *view);
