#include "support/unit.h"

#include "base/buckets.h"
#include "base/number.h"
#include "base/text.h"

static void assert_printed(const char *text, int limit, const char *expected, int columns)
{
    char printed[128] = "";
    FILE *stream = fmemopen(printed, sizeof(printed), "w");
    assert_int_equal(text_print(stream, text, limit), columns);
    fclose(stream);
    assert_string_equal(printed, expected);
}

TEST(controls_and_invalid_bytes_are_escaped)
{
    assert_printed("a\033b\xff", 80, "a\\x1bb\\xff", 10);
    assert_printed("\xc2\x9b", 80, "\\xc2\\x9b", 8);
    assert_false(text_is_utf8("\xc0\xaf"));
    assert_false(text_is_utf8("\xed\xa0\x80"));
    assert_true(text_is_utf8("\xf0\x9f\x98\x80"));
}

TEST(long_text_loses_its_middle)
{
    assert_printed("physics_step_0042", 14, "physics_..0042", 14);
    assert_printed("温度温度温度", 9, "温度..度", 8);
}

TEST(commands_are_quoted_for_a_shell)
{
    static const char words[] = "sh\0-c\0echo 'a'\0";
    char *line = text_join_command(words, sizeof(words));
    assert_string_equal(line, "sh -c 'echo '\\''a'\\''' ''");
    free(line);
}

TEST(figures_have_three_digits)
{
    assert_string_equal(format_duration(999).text, "999 ns");
    assert_string_equal(format_duration(9996).text, "10.0 us");
    assert_string_equal(format_duration(999600).text, "1.00 ms");
    assert_string_equal(format_duration(-1500000000).text, "-1.50 s");
    assert_string_equal(format_duration(UNKNOWN).text, "n/a");
    assert_string_equal(format_bytes(13002342).text, "12.4 MiB");
    assert_string_equal(format_count(INT64_MAX).text, "9,223,372,036,854,775,807");
    assert_string_equal(format_share(1, 0).text, "n/a");
}

TEST(numbers_that_do_not_fit_are_refused)
{
    int64_t value;
    assert_true(number_parse("-12", -20, 0, &value));
    assert_int_equal(value, -12);
    assert_false(number_parse("9223372036854775808", 0, INT64_MAX, &value));
    assert_false(number_parse("1x", 0, 9, &value));
    assert_false(number_parse("", 0, 9, &value));
}

TEST(every_value_is_near_the_middle_of_its_bucket)
{
    for (int64_t value = 0; value < INT64_MAX / 2; value += value / 50 + 1) {
        struct bucket bucket = bucket_of(value);
        assert_true(bucket.row < BUCKET_ROWS);
        assert_true(llabs(bucket_middle(bucket) - value) <= value / 32);
    }
}

RUN_TESTS(cmocka_unit_test(controls_and_invalid_bytes_are_escaped),
          cmocka_unit_test(long_text_loses_its_middle),
          cmocka_unit_test(commands_are_quoted_for_a_shell),
          cmocka_unit_test(figures_have_three_digits),
          cmocka_unit_test(numbers_that_do_not_fit_are_refused),
          cmocka_unit_test(every_value_is_near_the_middle_of_its_bucket))
