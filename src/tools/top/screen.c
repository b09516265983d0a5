#include "tools/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <unistd.h>

#include "platform/terminal.h"
#include "tools/top/draw.h"
#include "util/alloc.h"

enum {
    ESCAPE_TIMEOUT_MS = 50, /* for the rest of a key's sequence */
    KEYS_PER_DRAWING = 64
};

bool screen_init(struct top_screen *screen)
{
    *screen = (struct top_screen){.stale = true};
    if (!isatty(STDOUT_FILENO)) return false;
    screen->keyboard = terminal_open_keyboard();
    setlocale(LC_CTYPE, "");
    if (screen->keyboard) screen->curses = newterm(NULL, stdout, screen->keyboard);
    if (!screen->curses || !tigetstr("cup")) {
        screen_deinit(screen);
        return false;
    }
    terminal_allow_resizing();
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_TIMEOUT_MS);
    curs_set(0);
    draw_init_colors();
    return true;
}

void screen_deinit(struct top_screen *screen)
{
    if (screen->curses) {
        endwin();
        delscreen(TAKE(screen->curses));
    }
    if (screen->keyboard) fclose(TAKE(screen->keyboard));
}

void screen_leave(void)
{
    endwin();
}

/* Returns 0 for a key that top does not use. */
static uint32_t translate_function_key(wint_t code)
{
    switch (code) {
    case KEY_UP: return PRESS_UP;
    case KEY_DOWN: return PRESS_DOWN;
    case KEY_LEFT: return PRESS_LEFT;
    case KEY_RIGHT: return PRESS_RIGHT;
    case KEY_PPAGE: return PRESS_PAGE_UP;
    case KEY_NPAGE: return PRESS_PAGE_DOWN;
    case KEY_HOME: return PRESS_HOME;
    case KEY_END: return PRESS_END;
    case KEY_ENTER: return PRESS_ENTER;
    case KEY_BACKSPACE: return PRESS_BACKSPACE;
    default: return 0;
    }
}

enum request screen_take_keys(struct top_screen *screen, struct view *view)
{
    enum request request = REQUEST_NONE;
    for (int taken = 0; taken < KEYS_PER_DRAWING && request == REQUEST_NONE; taken++) {
        wint_t code;
        int kind = get_wch(&code);
        if (kind == ERR) break;
        screen->stale = true;
        uint32_t key = kind == KEY_CODE_YES ? translate_function_key(code) : code == '\b' ? PRESS_BACKSPACE : code;
        if (key == '\f') clearok(curscr, true); /* Ctrl-L */
        if (key) request = keys_press(view, key, draw_height());
    }
    return request;
}

void screen_update(struct top_screen *screen, struct view *view)
{
    if (EXCHANGE(screen->stale, false)) draw_view(view);
}
