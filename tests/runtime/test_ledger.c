/* The runtime's arithmetic, on a replaced clock and kernel. */
#include "support/unit.h"

#include "fake_kernel.h"

#include <sojourn.h>

#include <errno.h>

static void call(const char *name, int64_t run_ns, int64_t ready_ns, int64_t sleep_ns)
{
    assert_int_equal(sj_start(name), 0);
    pass(run_ns, ready_ns, sleep_ns);
    assert_int_equal(sj_stop(name), 0);
}

static struct sj_stats query(const char *name)
{
    struct sj_stats stats = {.size = sizeof(stats)};
    assert_int_equal(sj_query(name, SJ_THIS_THREAD, &stats), 0);
    return stats;
}

static void assert_parts(const char *name, int64_t run_ns, int64_t ready_ns, int64_t sleep_ns)
{
    struct sj_stats stats = query(name);
    assert_int_equal(stats.run_ns, run_ns);
    assert_int_equal(stats.ready_ns, ready_ns);
    assert_int_equal(stats.sleep_ns, sleep_ns);
    assert_int_equal(stats.wall_ns, run_ns + ready_ns + sleep_ns);
    assert_int_equal(stats.gc_ns, SJ_NOT_MEASURED);
}

TEST(nested_regions_split_their_time)
{
    sj_start("outer");
    pass(1 * MS, 0, 2 * MS);
    call("inner", 3 * MS, 4 * MS, 5 * MS);
    sj_stop("outer");
    pass(0, 7 * MS, 7 * MS);
    call("inner", 1 * MS, 0, 0);
    assert_parts("outer", 4 * MS, 4 * MS, 7 * MS);
    assert_parts("inner", 4 * MS, 4 * MS, 5 * MS);
    assert_int_equal(query("outer").self_ns, 3 * MS);
}

TEST(overlapping_timers_each_get_their_own_span)
{
    sj_start("a");
    pass(1 * MS, 0, 0);
    sj_start("b");
    pass(0, 2 * MS, 0);
    assert_int_equal(sj_stop("a"), 0);
    pass(0, 0, 4 * MS);
    assert_int_equal(sj_stop("b"), 0);
    assert_parts("a", 1 * MS, 2 * MS, 0);
    assert_parts("b", 0, 2 * MS, 4 * MS);
    assert_int_equal(query("a").self_ns, 1 * MS);
    assert_int_equal(query("b").self_ns, 6 * MS);
}

TEST(timers_that_overlap_for_ever_reach_no_limit)
{
    sj_start("pong");
    for (int i = 0; i < 5000; i++) {
        assert_int_equal(sj_start("ping"), 0);
        assert_int_equal(sj_stop("pong"), 0);
        pass(1 * US, 0, 0);
        assert_int_equal(sj_start("pong"), 0);
        assert_int_equal(sj_stop("ping"), 0);
        pass(2 * US, 0, 0);
    }
    sj_stop("pong");
    assert_int_equal(query("ping").calls, 5000);
    assert_parts("ping", 5 * MS, 0, 0);
    assert_parts("pong", 10 * MS, 0, 0);
}

static void recurse(const char *name, const char *other, int depth)
{
    sj_start(name);
    pass(1 * MS, 0, 0);
    if (depth > 1)
        recurse(other, name, depth - 1);
    sj_stop(name);
}

TEST(recursion_counts_every_call_and_its_time_once)
{
    recurse("direct", "direct", 5000);
    recurse("even", "odd", 6);
    assert_int_equal(query("direct").calls, 5000);
    assert_int_equal(query("direct").mean_ns, 5000 * MS);
    assert_parts("direct", 5000 * MS, 0, 0);
    assert_int_equal(query("odd").calls, 3);
    assert_parts("odd", 5 * MS, 0, 0);
}

TEST(percentiles_are_within_five_percent)
{
    int64_t slowest_start_ns = 0;
    for (int64_t i = 1; i <= 1000; i++) {
        int64_t rank = i * 7 % 1000 + 1;
        slowest_start_ns = rank == 1000 ? kernel.at_ns : slowest_start_ns;
        call("spread", rank * rank * 100, 0, 0);
    }
    struct sj_stats stats = query("spread");
    assert_int_equal(stats.min_ns, 100);
    assert_int_equal(stats.max_ns, 100 * MS);
    assert_in_range(stats.p50_ns, 25 * MS * 95 / 100, 25 * MS * 105 / 100);
    assert_in_range(stats.p90_ns, 81 * MS * 95 / 100, 81 * MS * 105 / 100);
    assert_in_range(stats.p99_ns, 98 * MS * 95 / 100, 100 * MS);
    assert_int_equal(stats.slowest_call, 857);
    assert_int_equal(stats.slowest_start_ns, slowest_start_ns);
}

TEST(short_waits_stay_where_they_happened)
{
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 20; i++)
            call("nap", 2 * US, 2 * US, 6 * US);
        call("compute", 1 * MS, 0, 0);
    }
    assert_parts("compute", 100 * MS, 0, 0);
    assert_in_range(query("nap").sleep_ns, 11600 * US, 12400 * US);
    assert_in_range(query("nap").ready_ns, 3600 * US, 4400 * US);
}

TEST(short_computing_regions_seldom_ask_the_kernel)
{
    cpu_readings = 0;
    for (int i = 0; i < 100000; i++)
        call("brief", 5 * US, 0, 0);
    assert_in_range(cpu_readings, 1, 5000);
}

TEST(a_preemption_now_and_then_does_not_make_short_regions_dear)
{
    cpu_readings = 0;
    for (int i = 1; i <= 200000; i++)
        call("preempted", 5 * US, i % 8000 ? 0 : 1 * MS, 0);
    assert_parts("preempted", 1000 * MS, 25 * MS, 0);
    assert_in_range(cpu_readings, 1, 9000);
}

TEST(short_waits_that_begin_after_a_calm_are_soon_noticed)
{
    for (int i = 0; i < 100000; i++)
        call("calm", 5 * US, 0, 0);
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 5; i++)
            call("late nap", 2 * US, 0, 8 * US);
        call("late compute", 1 * MS, 0, 0);
    }
    assert_in_range(query("late compute").sleep_ns, 0, 300 * US);
}

TEST(an_open_call_counts_up_to_now_and_from_a_reset)
{
    call("kept", 1 * MS, 0, 0);
    call("cleared", 1 * MS, 0, 1 * MS);
    sj_start("cleared");
    pass(0, 0, 5 * MS);
    assert_parts("cleared", 1 * MS, 0, 6 * MS);
    assert_int_equal(query("cleared").open, 1);
    pass(0, 0, 5 * MS);
    assert_int_equal(sj_reset("cleared"), 0);
    pass(0, 0, 3 * MS);
    sj_stop("cleared");
    assert_parts("cleared", 0, 0, 3 * MS);
    assert_int_equal(query("cleared").calls, 1);
    assert_int_equal(query("cleared").self_ns, 3 * MS);
    assert_int_equal(query("kept").calls, 1);
    pass(1, 0, 0);
    assert_int_equal(sj_reset_all(), 0);
    assert_int_equal(query("kept").calls, 0);
    assert_int_equal(query("kept").p50_ns, SJ_NOT_MEASURED);
}

TEST(bad_queries_are_refused)
{
    struct sj_stats stats = {.size = sizeof(stats)};
    assert_int_equal(sj_query("unheard of", SJ_ALL_THREADS, &stats), -ENOENT);
    assert_int_equal(sj_reset("unheard of"), -ENOENT);
    stats.size = 0;
    assert_int_equal(sj_query("kept", SJ_ALL_THREADS, &stats), -EINVAL);
}

RUN_TESTS(cmocka_unit_test(nested_regions_split_their_time),
          cmocka_unit_test(overlapping_timers_each_get_their_own_span),
          cmocka_unit_test(timers_that_overlap_for_ever_reach_no_limit),
          cmocka_unit_test(recursion_counts_every_call_and_its_time_once),
          cmocka_unit_test(percentiles_are_within_five_percent),
          cmocka_unit_test(short_waits_stay_where_they_happened),
          cmocka_unit_test(short_computing_regions_seldom_ask_the_kernel),
          cmocka_unit_test(a_preemption_now_and_then_does_not_make_short_regions_dear),
          cmocka_unit_test(short_waits_that_begin_after_a_calm_are_soon_noticed),
          cmocka_unit_test(an_open_call_counts_up_to_now_and_from_a_reset),
          cmocka_unit_test(bad_queries_are_refused))
