#include "support/unit.h"

#include "meter/words.h"

#include <stdio.h>
#include <string.h>

/* The orders in short, or the message. */
static const char *parsed(const char *line)
{
    static const char *const kinds[] = {"on", "off", "status", "help", "exit"};
    static struct error error;
    struct orders orders = {0};
    if (words_parse(line, &ENABLING_DEFAULTS, &orders, &error) == 0) {
        char *end = error.message;
        *end = '\0';
        FOR_EACH(order, &orders) {
            end = stpcpy(end, kinds[order->kind]);
            if (order->kind <= ORDER_DISABLE)
                end += sprintf(end, " %d..%d", (int)order->first_cpu, (int)order->last_cpu);
            if (order->kind == ORDER_ENABLE)
                end +=
                    sprintf(end, " %d%s", order->enabling.ticks, order->enabling.clear ? "c" : "");
            end = stpcpy(end, ";");
        }
    }
    ARRAY_FREE(&orders);
    return error.message;
}

TEST(settings_reach_only_the_words_after_them)
{
    assert_string_equal(parsed("cpu0 clear ticks:5 cpu1 noclear all"),
                        "on 0..0 1;on 1..1 5c;on -1..-1 5;");
    assert_string_equal(parsed("ticks:3600 clear"), "");
}

TEST(any_case_and_any_unique_prefix)
{
    assert_string_equal(parsed("Cl T:2 A noa NOCP7 nocl cP3 s h"),
                        "on -1..-1 2c;off -1..-1;off 7..7;on 3..3 2;status;help;");
    assert_string_equal(parsed("c1 n2"), "on 1..1 1;off 2..2;");
}

TEST(ranges_and_lists)
{
    assert_string_equal(parsed("CPU2-5,255 nocpu0-cpu3,cpu9"),
                        "on 2..5 1;on 255..255 1;off 0..3;off 9..9;");
}

TEST(slashes_comments_and_what_follows_exit_are_skipped)
{
    assert_string_equal(parsed("/ticks=4/all # everything\r\n"), "on -1..-1 4;");
    assert_string_equal(parsed("status exit all"), "status;exit;");
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"c", "could be CPU or CLEAR"},
        {"no", "could be NOALL or NOCPU or NOCLEAR"},
        {"allx", "unknown word 'allx'"},
        {"statsu", "did you mean STATUS?"},
        {"show", "`sojourn meter show`"},
        {"all5", "unknown word"},
        {"7", "unknown word"},
        {"cpu", "needs a CPU's number"},
        {"cpu-1", "needs a CPU's number"},
        {"cpu3-1", "needs a CPU's number"},
        {"cpu1,", "needs a CPU's number"},
        {"cpu1x", "needs a CPU's number"},
        {"cpu99999999999999999999", "needs a CPU's number"},
        {"ticks:0", "from 1 to 3600"},
        {"ticks:3601", "from 1 to 3600"},
        {"ticks:1.5", "from 1 to 3600"},
        {"ticks", "from 1 to 3600"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!strstr(parsed(cases[i][0]), cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], parsed(cases[i][0]));
    }
}

TEST(a_line_with_a_mistake_sets_nothing)
{
    struct enabling enabling = ENABLING_DEFAULTS;
    struct orders orders = {0};
    struct error error;
    assert_true(words_parse("clear ticks:9 oops", &enabling, &orders, &error) < 0);
    assert_false(enabling.clear);
    assert_int_equal(enabling.ticks, 1);
}

RUN_TESTS(cmocka_unit_test(settings_reach_only_the_words_after_them),
          cmocka_unit_test(any_case_and_any_unique_prefix), cmocka_unit_test(ranges_and_lists),
          cmocka_unit_test(slashes_comments_and_what_follows_exit_are_skipped),
          cmocka_unit_test(mistakes_are_named),
          cmocka_unit_test(a_line_with_a_mistake_sets_nothing))
