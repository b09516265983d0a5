#include "platform/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "platform/linux/signals.h"

int terminal_width(void)
{
    struct winsize window;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

int terminal_character_width(wchar_t character)
{
    return wcwidth(character);
}

FILE *terminal_open_keyboard(void)
{
    return isatty(STDIN_FILENO) ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r") : fopen("/dev/tty", "re");
}

/* ncurses needs the signal, which a parent such as perf leaves blocked. */
void terminal_allow_resizing(void)
{
    sigset_t resized = signals_only(SIGWINCH);
    sigprocmask(SIG_UNBLOCK, &resized, NULL);
}

/* ncurses ignores SIGTSTP while it writes. A blocked signal stays pending all the same. */
void terminal_draw_deferring_suspend(int (*draw)(void))
{
    sigset_t suspend = signals_only(SIGTSTP), before;
    sigprocmask(SIG_BLOCK, &suspend, &before);
    draw();
    sigprocmask(SIG_SETMASK, &before, NULL);
}
