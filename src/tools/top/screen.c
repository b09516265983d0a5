#include "tools/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <string.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>

#include "platform/terminal.h"
#include "tools/top/pages.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    ESCAPE_TIMEOUT_MS = 50, /* for the rest of a key's sequence */
    KEYS_PER_DRAWING = 64
};

enum {
    PAIR_NATIVE = 1,
    PAIR_MARKER,
    PAIR_FAILURE,
    PAIR_ACCENT,
};

enum {
    LEAST_LABEL_WIDTH = 24,
    LEAST_ROWS = 4
};

/* Writes along one line of the screen, and never past its end. */
struct pen {
    int y, x;
    attr_t base;
};

static void init_colors(void)
{
    const char *no_color = getenv("NO_COLOR");
    if ((no_color && *no_color) || start_color() == ERR || use_default_colors() == ERR) return;
    init_pair(PAIR_NATIVE, COLOR_CYAN, -1);
    init_pair(PAIR_MARKER, COLOR_YELLOW, -1);
    init_pair(PAIR_FAILURE, COLOR_RED, -1);
    init_pair(PAIR_ACCENT, COLOR_GREEN, -1);
}

static struct pen start_line(int y, attr_t base)
{
    attrset(A_NORMAL);
    mvhline(y, 0, ' ' | base, COLS);
    return (struct pen){y, 0, base};
}

/* Unicode's format characters are replaced too: they are invisible, and some reverse the text's direction. */
static wchar_t printable(ucs4_t character)
{
    bool shown =
        terminal_character_width((wchar_t)character) >= 0 && !uc_is_general_category(character, UC_CATEGORY_Cf);
    return shown ? (wchar_t)character : L'?';
}

static void put(struct pen *pen, attr_t style, const char *text)
{
    attrset(pen->base & A_REVERSE ? pen->base | (style & (A_BOLD | A_UNDERLINE)) : style);
    if (move(pen->y, pen->x) == ERR) return;
    for (size_t at = 0, size = strlen(text); at < size && pen->x < COLS;) {
        ucs4_t decoded;
        at += (size_t)u8_mbtouc(&decoded, (const uint8_t *)text + at, size - at);
        wchar_t character = printable(decoded);
        pen->x += terminal_character_width(character);
        if (pen->x <= COLS) addnwstr(&character, 1);
    }
}

static void put_cell(struct pen *pen, attr_t style, const char *text)
{
    pen->x += MAX(CELL_WIDTH - (int)strlen(text), 1);
    put(pen, style, text);
}

/* A narrow screen keeps the pair of columns that it is sorted by, then only the one, and at last the names alone. */
static bool shows_column(const struct view *view, enum column column)
{
    if (view->here.page == PAGE_HELP) return false;
    if (COLS >= COLUMN_COUNT * CELL_WIDTH + LEAST_LABEL_WIDTH) return true;
    if (COLS >= 2 * CELL_WIDTH + LEAST_LABEL_WIDTH) return column / 2 == view->order / 2;
    return COLS >= 2 * CELL_WIDTH && column == view->order;
}

static void draw_titles(const struct view *view, int y)
{
    struct pen pen = start_line(y, A_REVERSE | COLOR_PAIR(PAIR_ACCENT));
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (shows_column(view, column))
            put_cell(&pen, column == view->order ? A_BOLD | A_UNDERLINE : A_NORMAL, pages_title(view, column));
    pen.x += 2;
    put(&pen, A_NORMAL, pages_title(view, COLUMN_COUNT));
}

static void put_frame(struct pen *pen, const struct frame *frame, const char *label)
{
    static const int pairs[] = {[FRAME_NATIVE] = PAIR_NATIVE,
                                [FRAME_KERNEL] = PAIR_NATIVE,
                                [FRAME_RUNTIME] = PAIR_MARKER,
                                [FRAME_WAIT] = PAIR_MARKER,
                                [FRAME_FAILURE] = PAIR_FAILURE};
    put(pen, COLOR_PAIR(pairs[frame->kind]), frame->name);
    put(pen, A_DIM, label + strlen(frame->name));
}

static void draw_row(const struct view *view, const struct row *row, int y)
{
    struct pen pen = start_line(y, row == view_selected(view) ? A_REVERSE : A_NORMAL);
    bool indented = row_has_numbers(row) || view->here.page == PAGE_FUNCTION;
    for (enum column column = 0; indented && column < COLUMN_COUNT; column++) {
        char cell[CELL_SIZE] = "";
        if (row_has_numbers(row)) row_cell(row, column, &view->tally, cell);
        bool zero = strpbrk(cell, "123456789") == NULL;
        if (shows_column(view, column)) put_cell(&pen, zero ? A_DIM : column == view->order ? A_BOLD : A_NORMAL, cell);
    }
    pen.x += 2;
    if (row->kind == ROW_FRAME)
        put_frame(&pen, &view->tally.profile->frames.items[row->frame], row->label);
    else
        put(&pen, row->kind == ROW_HEADING ? A_BOLD | COLOR_PAIR(PAIR_ACCENT) : A_NORMAL, row->label);
}

static const char *hints_for(enum page page)
{
    static const char *const hints[] = {
        [PAGE_TABLE] = "Press Control-C to quit, or ? for help.  Enter open  / filter  t threads",
        [PAGE_FUNCTION] = "Enter open  Esc back  ? help  q quit",
        [PAGE_THREADS] = "Enter pick  Esc back  ? help  q quit",
        [PAGE_HELP] = "Esc back  q quit",
    };
    return hints[page];
}

static void draw_footer(const struct view *view)
{
    struct pen pen = start_line(LINES - 1, A_NORMAL);
    if (view->notice) {
        put(&pen, A_BOLD, view->notice);
        return;
    }
    if (view->paused) {
        put(&pen, A_REVERSE | COLOR_PAIR(PAIR_MARKER), " PAUSED ");
        pen.x++;
    }
    if (view->typing || (*view->filter && view->here.page == PAGE_TABLE)) {
        put(&pen, A_BOLD | COLOR_PAIR(PAIR_ACCENT), "Filter: ");
        put(&pen, A_BOLD, view->filter);
        put(&pen, view->typing ? A_REVERSE : A_NORMAL, " ");
        put(&pen, A_DIM, view->typing ? " Enter keep  Esc drop" : " Esc drop  Enter open  ? help  q quit");
    } else {
        put(&pen, A_DIM, hints_for(view->here.page));
    }
}

/* A screen with few lines drops the header first, then the footer, then the titles. */
static int header_height(void)
{
    return MAX(MIN(LINES - LEAST_ROWS - 2, HEADER_LINES + 1), 0);
}

static bool has_titles(void)
{
    return LINES >= 2;
}

static bool has_footer(void)
{
    return LINES >= 3;
}

/* How many of the view's rows fit. */
static size_t draw_height(void)
{
    return (size_t)MAX(LINES - header_height() - has_titles() - has_footer(), 1);
}

static void draw_view(struct view *view)
{
    attrset(A_NORMAL);
    erase();
    for (int y = 0; y < MIN(header_height(), HEADER_LINES); y++)
        put(&(struct pen){.y = y}, y == 0 ? A_BOLD : A_NORMAL, view->header[y]);
    int y = header_height();
    if (has_titles()) draw_titles(view, y++);
    view_fit(view, draw_height());
    for (size_t i = view->here.scroll; i < MIN(view->rows.count, view->here.scroll + draw_height()); i++)
        draw_row(view, &view->rows.items[i], y++);
    if (has_footer()) draw_footer(view);
    wnoutrefresh(stdscr);
    terminal_draw_deferring_suspend(doupdate);
}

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
    init_colors();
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
