#include <cJSON.h>
#include <string.h>

#include "fixture.h"
#include "util/json.h"

static void numbers_are_exact(void **state)
{
    (void)state;
    CLEANUP(json_deinit) struct json json = {0};
    json_integer(&json, NULL, INT64_MIN);
    json_unsigned(&json, NULL, UINT64_MAX);
    json_unsigned(&json, NULL, 0);
    json_decimal(&json, NULL, 1500, 9);
    json_decimal(&json, NULL, UINT64_MAX, 19);
    assert_string_equal(json_take(&json),
                        "-9223372036854775808,18446744073709551615,0,0.000001500,1.8446744073709551615");
}

static void any_text_reads_back_and_adds_no_markup(void **state)
{
    (void)state;
    const char *text = "</script><!-- ]]> &amp; \"\\ \x01\n\t 计算🔥";
    CLEANUP(json_deinit) struct json json = {.in_markup = true};
    json_open(&json, NULL, '{');
    json_string(&json, text, text);
    json_close(&json, '}');
    const char *written = json_take(&json);
    assert_null(strpbrk(written, "<>&\x01\n\t"));
    cJSON *parsed = cJSON_Parse(written);
    assert_string_equal(cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(parsed, text)), text);
    cJSON_Delete(parsed);
}

static void indented_text_is_laid_out_as_by_cjson(void **state)
{
    (void)state;
    CLEANUP(json_deinit) struct json json = {.layout = JSON_INDENTED};
    json_open(&json, NULL, '[');
    for (int i = 0; i < 2; i++) {
        json_open(&json, NULL, '{');
        json_null(&json, "nothing");
        json_open(&json, "empty", '[');
        json_close(&json, ']');
        json_boolean(&json, "flag", i);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    const char *written = json_take(&json);
    cJSON *parsed = cJSON_Parse(written);
    AUTO_FREE char *printed = cJSON_Print(parsed);
    assert_string_equal(written, printed);
    cJSON_Delete(parsed);
}

static void a_long_array_takes_bounded_memory(void **state)
{
    (void)state;
    const long count = 1000000;
    struct json json = {.out = tmpfile()};
    json_open(&json, NULL, '[');
    for (long i = 0; i < count; i++) json_unsigned(&json, NULL, 7);
    assert_true(json.buffer.capacity <= 1 << 17);
    json_close(&json, ']');
    assert_int_equal(ftell(json.out), 2 * count + 2);
    fclose(json.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact),
        cmocka_unit_test(any_text_reads_back_and_adds_no_markup),
        cmocka_unit_test(indented_text_is_laid_out_as_by_cjson),
        cmocka_unit_test(a_long_array_takes_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
