/* From ticks and totals to nanoseconds and states. */
#include "support/unit.h"

#include "segment/decode.h"

#define HOUR_NS (3600 * NS_PER_S)

static int64_t ticks_of(int64_t ns)
{
    return (int64_t)((double)ns / clock_counter_rate());
}

static void assert_near(int64_t ns, int64_t expected_ns)
{
    assert_in_range(ns, expected_ns - NS_PER_US, expected_ns + NS_PER_US);
}

TEST(two_anchors_give_the_rate)
{
    struct timescale scale =
        timescale_between((struct clock_anchor){3000, 500}, (struct clock_anchor){9000, 2500});
    assert_int_equal(timescale_duration_ns(&scale, 300), 100);
    assert_int_equal(timescale_instant_ns(&scale, 6000), 1500);
    assert_int_equal(timescale_instant_ns(&scale, 2700), 400);
}

TEST(a_suspend_spoils_neither_durations_nor_instants)
{
    /* Ten seconds awake, and an hour's suspend in which the counter runs on, or starts again. */
    struct clock_anchor first = {ticks_of(100 * NS_PER_S), 100 * NS_PER_S, 0};
    const int64_t last_ticks[] = {ticks_of(110 * NS_PER_S + HOUR_NS), ticks_of(5 * NS_PER_S)};
    for (size_t i = 0; i < COUNT_OF(last_ticks); i++) {
        struct timescale scale =
            timescale_between(first, (struct clock_anchor){last_ticks[i], 110 * NS_PER_S, HOUR_NS});
        assert_near(timescale_duration_ns(&scale, ticks_of(NS_PER_S)), NS_PER_S);
        assert_near(timescale_instant_ns(&scale, first.ticks + ticks_of(NS_PER_S)), 101 * NS_PER_S);
        assert_near(timescale_instant_ns(&scale, last_ticks[i] - ticks_of(NS_PER_S)),
                    109 * NS_PER_S);
    }
}

TEST(sleep_is_what_the_kernels_totals_leave)
{
    struct breakdown time = thread_breakdown(&(struct task_sample){100, 30, 20}, NULL, 0);
    assert_int_equal(time.state_ns[STATE_RUN], 30);
    assert_int_equal(time.state_ns[STATE_READY], 20);
    assert_int_equal(time.state_ns[STATE_SLEEP], 50);
    assert_false(known(time.state_ns[STATE_LOCK]));
}

TEST(time_of_which_nothing_is_known_is_not_called_running)
{
    struct breakdown time = thread_breakdown(&(struct task_sample){100, UNKNOWN, UNKNOWN}, NULL, 0);
    assert_false(known(time.state_ns[STATE_RUN]));
    assert_false(known(time.state_ns[STATE_READY]));
}

RUN_TESTS(cmocka_unit_test(two_anchors_give_the_rate),
          cmocka_unit_test(a_suspend_spoils_neither_durations_nor_instants),
          cmocka_unit_test(sleep_is_what_the_kernels_totals_leave),
          cmocka_unit_test(time_of_which_nothing_is_known_is_not_called_running))
