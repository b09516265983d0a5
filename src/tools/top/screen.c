#include "tools/top/screen.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "tools/top/draw.h"
#include "util/alloc.h"

enum {
    ESCAPE_PATIENCE_MS = 50, /* for the rest of a key's sequence */
    KEYS_PER_DRAWING = 64
};

/* ncurses needs the signal, which a parent such as perf leaves blocked. */
static void allow_resizing(void)
{
    sigset_t resized;
    sigemptyset(&resized);
    sigaddset(&resized, SIGWINCH);
    sigprocmask(SIG_UNBLOCK, &resized, NULL);
}

bool screen_init(struct top_screen *screen)
{
    *screen = (struct top_screen){.stale = true};
    if (!isatty(STDOUT_FILENO)) return false;
    /* Under xargs, stdin is not the keyboard. */
    screen->keyboard =
        isatty(STDIN_FILENO) ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r") : fopen("/dev/tty", "re");
    setlocale(LC_CTYPE, "");
    if (screen->keyboard) screen->curses = newterm(NULL, stdout, screen->keyboard);
    if (!screen->curses || !tigetstr("cup")) {
        screen_deinit(screen);
        return false;
    }
    allow_resizing();
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_PATIENCE_MS);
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

/* Returns 0 for one without a meaning. */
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
