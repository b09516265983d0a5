#include "tools/top/keys.h"

#include <string.h>
#include <unistr.h>

#include "tools/top/pages.h"
#include "util/alloc.h"

static bool move(struct view *view, uint32_t key, size_t height)
{
    switch (key) {
    case 'k':
    case PRESS_UP: view_move(view, -1); break;
    case 'j':
    case PRESS_DOWN: view_move(view, 1); break;
    case PRESS_PAGE_UP: view_move(view, -(ptrdiff_t)height); break;
    case PRESS_PAGE_DOWN: view_move(view, (ptrdiff_t)height); break;
    case PRESS_HOME: view_move(view, -(ptrdiff_t)view->rows.count); break;
    case PRESS_END: view_move(view, (ptrdiff_t)view->rows.count); break;
    default: return false;
    }
    return true;
}

static void open_page(struct view *view, struct position next)
{
    VEC_PUSH(&view->history, EXCHANGE(view->here, next));
}

static void go_back(struct view *view)
{
    if (view->history.count) view->here = view->history.items[--view->history.count];
}

static void go_to_table(struct view *view)
{
    while (view->history.count) go_back(view);
}

static void toggle_page(struct view *view, enum page page)
{
    if (view->here.page == page)
        go_back(view);
    else
        open_page(view, (struct position){.page = page});
}

static void escape(struct view *view)
{
    if (view->history.count)
        go_back(view);
    else if (*view->filter)
        *view->filter = '\0';
    else
        view->scope = (struct scope){SCOPE_ALL, 0};
}

static void open_selected(struct view *view)
{
    const struct row *row = view_selected(view);
    if (!row) return;
    if (row->kind == ROW_SCOPE) {
        view->scope = row->scope;
        go_to_table(view);
        view->here.followed = 0;
    } else if (view->here.page != PAGE_FUNCTION || view->here.cursor) {
        open_page(view, (struct position){.page = PAGE_FUNCTION, .subject = row->frame});
    }
}

static void toggle_counting(struct view *view, enum counting counting)
{
    view->counting = view->counting == counting ? COUNT_ON_CPU : counting;
}

static void start_typing(struct view *view)
{
    go_to_table(view);
    view->typing = true;
    *view->filter = '\0';
}

static void type_into_filter(struct view *view, uint32_t key)
{
    uint8_t *filter = (uint8_t *)view->filter, *end = filter + strlen(view->filter);
    ucs4_t last;
    if (key == PRESS_ENTER || key == PRESS_ESCAPE) view->typing = false;
    if (key == PRESS_ESCAPE) {
        *filter = '\0';
    } else if (key == PRESS_BACKSPACE) {
        if (end > filter) filter[u8_prev(&last, end, filter) - filter] = '\0';
    } else if (key >= ' ') {
        int size = u8_uctomb(end, key, (int)(filter + FILTER_SIZE - 1 - end));
        if (size > 0) end[size] = '\0';
    }
    if (key != PRESS_ENTER) view->here.followed = 0;
}

/* Returns whether the key has a meaning here. */
static bool change_view(struct view *view, uint32_t key)
{
    switch (key) {
    case '1' ... '4': view->order = key - '1'; break;
    case 'l': view->by_line = !view->by_line; break;
    case 'i': toggle_counting(view, COUNT_ALL); break;
    case 'g': toggle_counting(view, COUNT_GIL); break;
    case '/': start_typing(view); break;
    case 't': toggle_page(view, PAGE_THREADS); break;
    case 'h':
    case '?': toggle_page(view, PAGE_HELP); break;
    case PRESS_RIGHT:
    case PRESS_ENTER: open_selected(view); break;
    case PRESS_LEFT:
    case PRESS_BACKSPACE: go_back(view); break;
    case 'x':
    case PRESS_ESCAPE: escape(view); break;
    default: return false;
    }
    return true;
}

static enum request run_command(struct view *view, uint32_t key, size_t height)
{
    switch (key) {
    case 'q': return REQUEST_QUIT;
    case 's': return REQUEST_SAVE;
    case 'r': return REQUEST_RESET;
    case 'p':
    case ' ': view->paused = !view->paused; return view->paused ? REQUEST_NONE : REQUEST_REFRESH;
    default:
        if (!move(view, key, height) && change_view(view, key)) pages_rebuild(view);
        return REQUEST_NONE;
    }
}

enum request keys_press(struct view *view, uint32_t key, size_t height)
{
    view_notify(view, NULL);
    if (key == PRESS_RIGHT) view->typing = false;
    if (!view->typing || key >= PRESS_UP)
        return run_command(view, key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key, height);
    type_into_filter(view, key);
    pages_rebuild(view);
    return REQUEST_NONE;
}
