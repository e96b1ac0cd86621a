#include "support/unit.h"

#include "base/clock.h"
#include "base/number.h"

static int64_t duration_ns(const char *text)
{
    int64_t ns = UNKNOWN;
    return number_parse_duration(text, &ns) ? ns : UNKNOWN;
}

TEST(durations_are_read_as_people_type_them)
{
    assert_int_equal(duration_ns("10"), 10 * NS_PER_S);
    assert_int_equal(duration_ns(".5"), 500 * NS_PER_MS);
    assert_int_equal(duration_ns("200ms"), 200 * NS_PER_MS);
    assert_int_equal(duration_ns("5m"), 300 * NS_PER_S);
    assert_int_equal(duration_ns("1m30s"), 90 * NS_PER_S);
    assert_int_equal(duration_ns(" 1.5 Hours "), 5400 * NS_PER_S);
}

TEST(unclear_durations_are_refused)
{
    static const char *const texts[] = {"", "0", "-1", ".", "s", "1m30", "1 2", "1e3", "1 month"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (known(duration_ns(texts[i])))
            fail_msg("'%s' was taken", texts[i]);
    }
}

RUN_TESTS(cmocka_unit_test(durations_are_read_as_people_type_them),
          cmocka_unit_test(unclear_durations_are_refused))
