#include <string.h>
#include <unistr.h>

#include "check.h"
#include "util/alloc.h"
#include "util/text.h"

static void keeps_good_text_and_replaces_the_rest(void **state)
{
    (void)state;
    static const char bytes[] = "é名𠜎\xe9\0\x1b\xc2\x9b\xef\xbf\xbf.";
    AUTO_FREE char *text = text_from_bytes(bytes, sizeof bytes - 1);
    assert_string_equal(text, "é名𠜎\ufffd\ufffd\ufffd\ufffd\ufffd.");
}

static void any_bytes_become_text_that_is_left_alone(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100000;) {
        uint64_t bytes[] = {random_word(&seed), random_word(&seed)};
        AUTO_FREE char *text = text_from_bytes(bytes, random_below(&seed, sizeof bytes + 1));
        assert_null(u8_check((const uint8_t *)text, strlen(text)));
        AUTO_FREE char *again = text_from_bytes(text, strlen(text));
        assert_string_equal(again, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_good_text_and_replaces_the_rest),
                                       cmocka_unit_test(any_bytes_become_text_that_is_left_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
