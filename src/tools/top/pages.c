#include "tools/top/pages.h"

#include <string.h>

#include "tools/top/header.h"
#include "tools/top/ranking.h"
#include "util/alloc.h"

static void add_text(struct view *view, enum row_kind kind, const char *text)
{
    VEC_PUSH(&view->rows, (struct row){.kind = kind, .label = alloc_string(text)});
}

static char *label_row(const struct view *view, uint32_t frame, bool with_line)
{
    struct label_style style = {with_line ? LABEL_CURRENT_LINE : LABEL_NO_LINE, view->full_filenames};
    return label_frame(&view->tally.profile->frames.items[frame], style);
}

/* Returns how many rows it added. */
static size_t add_group(struct view *view, const struct ranking *ranking, enum grouping grouping, enum column order)
{
    row_list *rows = &view->rows;
    size_t first = rows->count, kept = first;
    ranking_group(ranking, grouping, view->here.subject, rows);
    for (size_t i = first; i < rows->count; i++) {
        struct row row = rows->items[i];
        row.label = label_row(view, row.frame, grouping == GROUP_LINES || grouping == GROUP_ITS_LINES);
        if (view->here.page != PAGE_TABLE || strcasestr(row.label, view->filter))
            rows->items[kept++] = row;
        else
            free(row.label);
    }
    rows->count = kept;
    rows_sort(rows, first, order);
    return kept - first;
}

static void build_table(struct view *view)
{
    static const char *const reasons[] = {
        [COUNT_ON_CPU] = "No time on the CPU yet. --idle, or the key i, counts waiting too.",
        [COUNT_ALL] = "No samples yet.",
        [COUNT_GIL] = "No thread has held the GIL yet.",
    };
    CLEANUP(ranking_deinit) struct ranking ranking;
    ranking_init(&ranking, &view->tally, view->scope, view->counting);
    if (add_group(view, &ranking, view->by_line ? GROUP_LINES : GROUP_FUNCTIONS, view->order)) return;
    bool begun = view->tally.latest.time > view->tally.first.time;
    add_text(view, ROW_TEXT,
             *view->filter ? "Nothing matches the filter." : reasons[begun ? view->counting : COUNT_ALL]);
}

static void build_function(struct view *view)
{
    static const struct {
        enum grouping grouping;
        const char *heading;
    } sections[] = {{GROUP_ITS_CALLERS, "Callers"}, {GROUP_ITS_CALLEES, "Callees"}, {GROUP_ITS_LINES, "Hot lines"}};
    CLEANUP(ranking_deinit) struct ranking ranking;
    ranking_init(&ranking, &view->tally, view->scope, view->counting);
    if (!add_group(view, &ranking, GROUP_ITSELF, view->order))
        VEC_PUSH(&view->rows, (struct row){ROW_FRAME, .frame = view->here.subject,
                                           .label = label_row(view, view->here.subject, false)});
    /* This page shows where the function's time goes, so it sorts by total time even if the table sorts by own. */
    enum column order = view->order <= COLUMN_TOTAL_PERCENT ? COLUMN_TOTAL_PERCENT : COLUMN_TOTAL_TIME;
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        add_text(view, ROW_TEXT, "");
        add_text(view, ROW_HEADING, sections[i].heading);
        if (!add_group(view, &ranking, sections[i].grouping, order)) add_text(view, ROW_TEXT, "none");
    }
}

struct thread_usage {
    struct tallied active, gil;
    bool sampled;
    const char *wait; /* that of the stack in which it spent most of the last period, or NULL */
    uint64_t longest;
};

static struct thread_usage *gather_threads(const struct tally *tally)
{
    struct thread_usage *threads = alloc_zeroed(tally->profile->threads.count + 1, sizeof *threads);
    for (size_t i = 0; i < tally_count(tally); i++) {
        struct usage usage = tally_usage(tally, i);
        struct thread_usage *thread = &threads[usage.thread];
        if (usage.task) continue;
        thread->sampled |= usage.samples.sum > 0;
        tallied_add(&thread->active, usage_counted(&usage, COUNT_ON_CPU));
        tallied_add(&thread->gil, usage.gil);
        if (!usage.wait || usage.wall.recent <= thread->longest) continue;
        thread->longest = usage.wall.recent;
        thread->wait = usage.wait->name;
    }
    return threads;
}

static struct row scope_row(struct scope scope, char *label)
{
    return (struct row){ROW_SCOPE, .key = (uint64_t)scope.kind << 32 | scope.id, .scope = scope, .label = label};
}

static void add_usage(struct row *row, const struct thread_usage *usage)
{
    tallied_add(&row->own, usage->active);
    tallied_add(&row->total, usage->gil);
}

static struct row thread_row(const struct tally *tally, uint32_t id, const struct thread_usage *usage)
{
    AUTO_FREE char *name = label_thread(&tally->profile->threads.items[id]);
    bool waits = usage->wait && usage->active.recent < tally->period / 2;
    struct row row = scope_row((struct scope){SCOPE_THREAD, id},
                               alloc_printf("    %s%s%s", name, waits ? "  " : "", waits ? usage->wait : ""));
    add_usage(&row, usage);
    return row;
}

static void add_process(struct view *view, uint32_t id, row_list *threads)
{
    AUTO_FREE char *name = label_process(&view->tally.profile->processes.items[id]);
    struct row process = scope_row((struct scope){SCOPE_PROCESS, id}, alloc_printf("  %s", name));
    VEC_EACH (thread, threads) add_usage(&process, &(struct thread_usage){.active = thread->own, .gil = thread->total});
    VEC_PUSH(&view->rows, process);
    rows_sort(threads, 0, view->order);
    VEC_EACH (thread, threads) VEC_PUSH(&view->rows, *thread);
}

static void build_threads(struct view *view)
{
    const struct profile *profile = view->tally.profile;
    AUTO_FREE struct thread_usage *usages = gather_threads(&view->tally);
    AUTO_FREE row_list *by_process = alloc_zeroed(profile->processes.count + 1, sizeof *by_process);
    struct row all = scope_row((struct scope){SCOPE_ALL, 0}, alloc_string("all threads"));
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        if (!usages[id].sampled) continue;
        add_usage(&all, &usages[id]);
        VEC_PUSH(&by_process[profile->threads.items[id].process], thread_row(&view->tally, id, &usages[id]));
    }
    VEC_PUSH(&view->rows, all);
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        if (by_process[id].count) add_process(view, id, &by_process[id]);
        VEC_FREE(&by_process[id]);
    }
}

static void build_help(struct view *view)
{
    static const char *const lines[] = {
        "1 2 3 4     sort by %Own, %Total, OwnTime or TotalTime",
        "l           group by line, or by function",
        "Up Down     move; also j k, PgUp PgDn, Home End",
        "Enter       open a function: its callers, callees and hot lines",
        "Esc  x      go back; in the table, drop the filter and the picked thread",
        "/           filter the table by text",
        "t           pick a thread or a process",
        "i  g        count waiting too; count only the holder of the GIL",
        "Space  p    pause the display; sampling goes on",
        "r           reset the statistics",
        "s           save a flame graph and a recording",
        "q  Ctrl-C   quit",
        "",
        "Own is time in the function itself; Total adds all that it calls.",
        "Percentages cover the last period, and 100% is one thread. Times add up.",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) add_text(view, ROW_TEXT, lines[i]);
}

void pages_rebuild(struct view *view)
{
    header_build(view);
    rows_clear(&view->rows);
    switch (view->here.page) {
    case PAGE_TABLE: build_table(view); break;
    case PAGE_FUNCTION: build_function(view); break;
    case PAGE_THREADS: build_threads(view); break;
    case PAGE_HELP: build_help(view); break;
    }
    view_restore_cursor(view);
}

const char *pages_title(const struct view *view, enum column column)
{
    static const char *const functions[] = {"%Own", "%Total", "OwnTime", "TotalTime", "Function (filename)"};
    static const char *const threads[] = {"%Active", "%GIL", "CPUTime", "GILTime", "Process or thread"};
    if (view->here.page == PAGE_HELP) return "Keys";
    if (view->here.page == PAGE_THREADS) return threads[column];
    bool lines = column == COLUMN_COUNT && view->by_line && view->here.page == PAGE_TABLE;
    return lines ? "Function (filename:line)" : functions[column];
}
