/*
 * The report is one HTML file: the flame graph viewer, the files of page/, and the profile as JSON, deflated and in
 * base64. So the HTML parser sees nothing from the profile but the title.
 */
#include <zlib.h>

#include "export/flamegraph/xml.h"
#include "export/html/data.h"
#include "util/alloc.h"
#include "util/macros.h"

/* Made by embed.sh. The last two are several files each: see meson.build. */
extern const char embedded_head_html[], embedded_body_html[], embedded_page_css[], embedded_page_js[];

/* Higher levels take several times as long over columns of numbers, and gain a few percent. */
enum {
    COMPRESSION_LEVEL = 4
};

/* Returns a writer that holds the text. */
static struct json render_json(const struct profile *profile, const struct export_options *options)
{
    AUTO_FREE uint32_t *stack_numbers = alloc_zeroed(profile->stacks.count, sizeof *stack_numbers);
    struct page_data data = {.profile = profile, .options = options, .stack_numbers = stack_numbers};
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
    return data.json;
}

static void write_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t bits = 0;
        char group[] = "====";
        for (size_t i = 0; i < count; i++) bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++) group[i] = digits[bits >> (18 - 6 * i) & 63];
        fputs(group, out);
    }
}

static void write_data(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(json_deinit) struct json json = render_json(profile, options);
    uLongf size = compressBound(json.buffer.count);
    AUTO_FREE uint8_t *packed = alloc_zeroed(size, 1);
    /* compress2() fails only if memory runs out. */
    if (compress2(packed, &size, json.buffer.items, json.buffer.count, COMPRESSION_LEVEL) != Z_OK) alloc_check(NULL);
    fputs("<script id=\"data\" type=\"application/octet-stream\">", out);
    write_base64(out, packed, size);
    fputs("</script>\n", out);
}

void html_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    AUTO_FREE char *title = export_title(options);
    fprintf(out, "%s<title>", embedded_head_html);
    xml_write_text(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n%s", embedded_page_css, embedded_body_html);
    write_data(out, profile, options);
    fprintf(out, "<script>\n%s</script>\n", embedded_page_js);
}
