/* The leak report: the program's likeliest leaks with their callers, and then the memory that is kept until exit. */
#include "export/leak_list.h"
#include "export/text/sections.h"
#include "util/alloc.h"

static void write_program(FILE *out, const struct leak_list *list)
{
    uint64_t number = 0;
    VEC_EACH (item, &list->items) {
        fprintf(out, "  %s. %s\n", amount_in(UNIT_COUNT, ++number).text, item->headline);
        VEC_EACH (frame, &item->frames)
            fprintf(out, "       %s%s%s\n", frame->label, *frame->source ? ":  " : "", frame->source);
    }
    if (!number) fputs("  None in the program's own code.\n", out);
    const struct leak_sum *rest = &list->rest[OWNER_PROGRAM];
    if (rest->places)
        fprintf(out, "  %s more, with %s; --limit shows them\n", amount_in(UNIT_COUNT, rest->places).text,
                amount_in(UNIT_BYTES, rest->bytes).text);
}

static void write_set_apart(const struct text_report *report, const struct leak_list *list)
{
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Bytes", "Blocks", NULL);
    table_columns(&table, TABLE_LEFT, "Kept by", NULL);
    for (enum leak_owner owner = OWNER_IMPORTS; owner < OWNER_COUNT; owner++) {
        const struct leak_sum *sum = &list->rest[owner];
        if (!sum->places) continue;
        table_cell(&table, "%s", amount_in(UNIT_BYTES, sum->bytes).text);
        table_cell(&table, "%s", amount_in(UNIT_COUNT, sum->blocks).text);
        table_cell(&table, "%s", leak_owner_name(owner));
    }
    text_section(report, &table, "Set apart as normally kept until exit");
}

void text_leaks(const struct text_report *report)
{
    if (!profile_has(report->profile, WEIGHT_LEAKED)) return;
    CLEANUP(leak_list_deinit) struct leak_list list;
    leak_list_init(&list, report->profile, report->options);
    fputs("\nLeaks: memory still in use at the end, the likeliest first\n", report->out);
    write_program(report->out, &list);
    write_set_apart(report, &list);
}
