#include "tools/top/view.h"

#include "util/alloc.h"
#include "util/macros.h"

void view_init(struct view *view, const struct profile *profile)
{
    *view = (struct view){.order = COLUMN_OWN_TIME, .facts = {.command = "", .version = ""}};
    tally_init(&view->tally, profile);
}

void view_deinit(struct view *view)
{
    for (int line = 0; line < HEADER_LINES; line++) free(view->header[line]);
    rows_clear(&view->rows);
    VEC_FREE(&view->rows);
    VEC_FREE(&view->history);
    free(view->notice);
    tally_deinit(&view->tally);
}

/* The nearest row with numbers from `start` on in the direction of `step`, or -1. */
static ptrdiff_t find_numbers(const row_list *rows, ptrdiff_t start, ptrdiff_t step)
{
    for (ptrdiff_t i = start; i >= 0 && i < (ptrdiff_t)rows->count; i += step)
        if (row_has_numbers(&rows->items[i])) return i;
    return -1;
}

static void place_cursor(struct view *view, ptrdiff_t wanted, ptrdiff_t step)
{
    wanted = MAX(MIN(wanted, (ptrdiff_t)view->rows.count - 1), 0);
    ptrdiff_t found = find_numbers(&view->rows, wanted, step);
    if (found < 0) found = find_numbers(&view->rows, wanted, -step);
    view->here.cursor = (size_t)MAX(found, 0);
}

void view_restore_cursor(struct view *view)
{
    size_t cursor = view->here.followed ? view->here.cursor : 0;
    VEC_EACH (row, &view->rows)
        if (view->here.followed && row->key == view->here.followed) cursor = (size_t)(row - view->rows.items);
    place_cursor(view, (ptrdiff_t)cursor, 1);
}

void view_move(struct view *view, ptrdiff_t rows)
{
    struct position *here = &view->here;
    if (!view_selected(view)) {
        here->scroll = (size_t)MAX((ptrdiff_t)here->scroll + rows, 0);
        return;
    }
    place_cursor(view, (ptrdiff_t)here->cursor + rows, rows < 0 ? -1 : 1);
    bool at_top = find_numbers(&view->rows, (ptrdiff_t)here->cursor - 1, -1) < 0;
    here->followed = at_top ? 0 : view->rows.items[here->cursor].key;
}

void view_fit(struct view *view, size_t height)
{
    struct position *here = &view->here;
    here->scroll = MIN(here->scroll, view->rows.count - MIN(view->rows.count, height));
    if (!view_selected(view)) return;
    here->scroll = MIN(here->scroll, here->cursor);
    if (here->cursor >= here->scroll + height) here->scroll = here->cursor + 1 - height;
}

const struct row *view_selected(const struct view *view)
{
    const struct row *row = view->here.cursor < view->rows.count ? &view->rows.items[view->here.cursor] : NULL;
    return row && row_has_numbers(row) ? row : NULL;
}

void view_notify(struct view *view, char *notice)
{
    free(EXCHANGE(view->notice, notice));
}
