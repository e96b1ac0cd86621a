#include "support/unit.h"

#include "meter/timestamp.h"

#include <time.h>

#define NOW_S INT64_C(1783000800) /* 2026-07-02 14:00:00 UTC, and 16:00 in the zone below. */

static int64_t seconds_ago(const char *text)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    int64_t ms = timestamp_parse(text, NOW_S * 1000);
    return known(ms) ? NOW_S - ms / 1000 : UNKNOWN;
}

TEST(lengths_count_back_from_now)
{
    assert_int_equal(seconds_ago("now"), 0);
    assert_int_equal(seconds_ago("10m"), 600);
    assert_int_equal(seconds_ago("-10 min"), 600);
    assert_int_equal(seconds_ago("1h30m"), 5400);
    assert_int_equal(seconds_ago("1.5 Hours ago"), 5400);
    assert_int_equal(seconds_ago("2w"), 14 * 86400);
    assert_int_equal(seconds_ago("2000ms"), 2);
}

TEST(dates_are_local_unless_they_name_a_zone)
{
    assert_int_equal(seconds_ago("15:30"), 1800);
    assert_int_equal(seconds_ago("today"), 16 * 3600);
    assert_int_equal(seconds_ago("yesterday 16:00"), 86400);
    assert_int_equal(seconds_ago("2026-07-02 15:59:59"), 1);
    assert_int_equal(seconds_ago("2026-07-02T13:00:00.25Z"), 3600);
    assert_int_equal(seconds_ago("2026-07-02T09:00-04:00"), 3600);
    assert_int_equal(seconds_ago("2026-07-02 13:00 UTC"), 3600);
    assert_int_equal(seconds_ago("2026-01-02 15:00"), 181 * 86400); /* Winter time. */
    assert_int_equal(seconds_ago("@1783000700"), 100);
}

TEST(what_is_unclear_is_refused)
{
    static const char *const texts[] = {"",         "10",   "1m30",       "1 month",
                                        "25:00",    "soon", "2026-02-30", "01/02/2026",
                                        "26-07-02", "1e9s", "now 5",      "99999999999999999999d",
                                        "@-1",      "Z"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (known(seconds_ago(texts[i])))
            fail_msg("'%s' was taken", texts[i]);
    }
}

RUN_TESTS(cmocka_unit_test(lengths_count_back_from_now),
          cmocka_unit_test(dates_are_local_unless_they_name_a_zone),
          cmocka_unit_test(what_is_unclear_is_refused))
