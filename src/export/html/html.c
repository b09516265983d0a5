/*
 * The report is one HTML file: the files of page/, and the profile as JSON, deflated and in base64. So nothing from the
 * profile but the title is ever seen by the HTML parser.
 */
#include <resolv.h>
#include <zlib.h>

#include "export/flamegraph/xml.h"
#include "export/html/data.h"
#include "util/alloc.h"
#include "util/macros.h"

/* Made by embed.sh. */
extern const char embedded_head_html[], embedded_body_html[];
extern const char embedded_theme_css[], embedded_layout_css[], embedded_tables_css[];
extern const char embedded_dom_js[], embedded_words_js[], embedded_profile_js[], embedded_header_js[],
    embedded_timeline_js[], embedded_memory_js[], embedded_ranks_js[], embedded_flame_tree_js[],
    embedded_flame_painter_js[], embedded_flame_js[], embedded_mix_js[], embedded_table_js[], embedded_source_js[],
    embedded_details_js[], embedded_main_js[];

static const char *const styles[] = {embedded_theme_css, embedded_layout_css, embedded_tables_css};
static const char *const scripts[] = {
    embedded_dom_js,    embedded_words_js, embedded_profile_js,    embedded_header_js,        embedded_timeline_js,
    embedded_memory_js, embedded_ranks_js, embedded_flame_tree_js, embedded_flame_painter_js, embedded_flame_js,
    embedded_mix_js,    embedded_table_js, embedded_source_js,     embedded_details_js,       embedded_main_js,
};

/* Higher levels take several times as long over columns of numbers, and gain a few percent. */
enum {
    COMPRESSION_LEVEL = 4
};

static void write_json(FILE *out, const struct profile *profile, const struct export_options *options)
{
    AUTO_FREE uint32_t *stack_numbers = alloc_zeroed(profile->stacks.count, sizeof *stack_numbers);
    struct page_data data = {.json.out = out, .profile = profile, .options = options, .stack_numbers = stack_numbers};
    function_table_init(&data.functions, profile, (struct function_options){0});
    lanes_init(&data.lanes, profile);
    json_open(&data.json, NULL, '{');
    data_write_about(&data);
    lanes_write(&data.lanes, &data.json, profile);
    data_write_code(&data);
    data_write_stacks(&data);
    data_write_timeline(&data);
    data_write_ranks(&data);
    data_write_memory(&data);
    json_close(&data.json, '}');
    lanes_deinit(&data.lanes);
    function_table_deinit(&data.functions);
}

static unsigned char *pack(const struct profile *profile, const struct export_options *options, uLongf *packed_size)
{
    AUTO_FREE char *json = NULL;
    size_t size;
    FILE *stream = alloc_check(open_memstream(&json, &size));
    write_json(stream, profile, options);
    /* Here, as in compress2(), only memory can run out. */
    alloc_check(ferror(stream) | fclose(stream) ? NULL : json);
    *packed_size = compressBound(size);
    unsigned char *packed = alloc_zeroed(*packed_size, 1);
    alloc_check(compress2(packed, packed_size, (const Bytef *)json, size, COMPRESSION_LEVEL) == Z_OK ? packed : NULL);
    return packed;
}

static void write_data(FILE *out, const struct profile *profile, const struct export_options *options)
{
    uLongf size;
    AUTO_FREE unsigned char *packed = pack(profile, options, &size);
    size_t room = 4 * DIVIDE_UP(size, 3) + 1;
    AUTO_FREE char *base64 = alloc_zeroed(room, 1);
    b64_ntop(packed, size, base64, room);
    fprintf(out, "<script id=\"data\" type=\"application/octet-stream\">%s</script>\n", base64);
}

void html_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    AUTO_FREE char *title = export_title(options);
    fprintf(out, "%s<title>", embedded_head_html);
    xml_write_text(out, title);
    fputs("</title>\n", out);
    for (size_t i = 0; i < ARRAY_LENGTH(styles); i++) fprintf(out, "<style>\n%s</style>\n", styles[i]);
    fputs(embedded_body_html, out);
    write_data(out, profile, options);
    for (size_t i = 0; i < ARRAY_LENGTH(scripts); i++) fprintf(out, "<script>\n%s</script>\n", scripts[i]);
}
