/* What `pyprof top` shows, and where its user is in it. It knows nothing of terminals. */
#pragma once

#include "profile/label.h"
#include "tools/top/rows.h"

enum page {
    PAGE_TABLE,
    PAGE_FUNCTION,
    PAGE_THREADS,
    PAGE_HELP,
};

/* A page, and the user's place on it. */
struct position {
    enum page page;
    uint32_t subject; /* a frame of the function on PAGE_FUNCTION */
    size_t cursor, scroll;
    uint64_t followed; /* the key of the row that the cursor stays on, or 0 to stay at the top */
};

struct loss {
    double share; /* of the samples that should have been taken */
    const char *cause;
};

/* What the header shows that the profile does not hold. The strings are borrowed, and safe to print. */
struct view_facts {
    const char *command;
    const char *version; /* "" until an interpreter is found */
    bool subprocesses, approximate;
    struct loss loss;
};

enum {
    HEADER_LINES = 4,
    FILTER_SIZE = 128
};

struct view {
    struct tally tally;
    struct view_facts facts;

    enum counting counting;
    struct scope scope;
    enum column order;
    bool by_line, full_filenames, paused;
    char filter[FILTER_SIZE];
    bool typing;  /* keys go into the filter */
    char *notice; /* in place of the footer until the next key, or NULL */
    struct position here;
    VEC(struct position) history; /* the positions that Esc returns to */

    char *header[HEADER_LINES];
    row_list rows;
};

void view_init(struct view *view, const struct profile *profile);
void view_deinit(struct view *view);

/* Call when the rows have changed. It puts the cursor on the row that it follows. */
void view_restore_cursor(struct view *view);

/* Moves the cursor by rows, to one that has numbers; a page of text scrolls. */
void view_move(struct view *view, ptrdiff_t rows);
/* Scrolls so that the cursor is among `height` rows. */
void view_fit(struct view *view, size_t height);
/* The row under the cursor, or NULL. */
const struct row *view_selected(const struct view *view);

/* Takes a heap string, or NULL. */
void view_notify(struct view *view, char *notice);
