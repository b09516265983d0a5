/* What the keys do. */
#pragma once

#include "tools/top/view.h"

/* A key is a Unicode character, or one of these. */
enum {
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
};

/* What a key asks for that the view cannot do by itself. */
enum request {
    REQUEST_NONE,
    REQUEST_REFRESH,
    REQUEST_RESET,
    REQUEST_SAVE,
    REQUEST_QUIT,
};

/* `height` is how many rows are on the screen. */
enum request keys_press(struct view *view, uint32_t key, size_t height);
