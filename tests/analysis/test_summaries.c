#include "analysis/collection_summary.h"
#include "analysis/locks/ranking.h"
#include "support/profiles.h"

TEST(a_lock_is_ranked_by_its_waits_with_the_caller_that_has_most_of_them)
{
    struct profile profile = {0};
    add_run(&profile, UNKNOWN, RUNNING(1000));
    add_lock(&profile, EVENT_ADAPTIVE_BLOCK, "cache", "get", 80);
    add_lock(&profile, EVENT_ADAPTIVE_BLOCK, "queue", "push", 40);
    add_lock(&profile, EVENT_ADAPTIVE_BLOCK, "queue", "pop", 30);
    add_lock(&profile, EVENT_ADAPTIVE_SPIN, "queue", "pop", 20);
    add_lock(&profile, EVENT_ADAPTIVE_HOLD, "cache", "get", 900);
    add_lock(&profile, EVENT_BARRIER_WAIT, "team", "solve", 500);

    struct groups groups;
    lock_ranking ranking = {0};
    require(groups_build(&groups, &profile, false) &&
            lock_ranking_build(&ranking, &groups, LOCK_CONTENTION));
    assert_int_equal(ranking.count, 2);
    assert_string_equal(ranking.items[0].lock, "queue");
    assert_int_equal(ranking.items[0].total_ns, MS(90));
    assert_string_equal(ranking.items[0].caller, "pop");
    assert_int_equal(ranking.items[0].led_ns[ASPECT_CALLER], MS(50));

    ARRAY_FREE(&ranking);
    groups_free(&groups);
    profile_free(&profile);
}

/* Ten collections, a second apart, that each leave `growth` bytes more, give or take `scatter`. */
static double slope_of(int64_t growth, int64_t scatter)
{
    struct profile profile = {0};
    add_run(&profile, UNKNOWN, RUNNING(10000));
    for (int64_t i = 0; i < 10; i++)
        add_collection(&profile, i < 3 ? "user" : "auto", 1000 * i, i + 1)->used_bytes =
            100000 + growth * i + scatter * (i % 2);

    struct collection_summary summary;
    require(collection_summary_build(&summary, &profile) && summary.heaps.count == 1);
    assert_int_equal(summary.totals.pause_ns, MS(55));
    assert_int_equal(collection_summary_percentile(&summary, 99), MS(10));
    assert_string_equal(summary.causes.items[0].cause, "auto");
    assert_int_equal(summary.causes.items[0].totals.count, 7);
    assert_false(known(summary.totals.cpu_ns));
    double slope = memory_trend_slope(&summary.heaps.items[0].after_all);

    collection_summary_free(&summary);
    profile_free(&profile);
    return slope * (double)NS_PER_S;
}

TEST(memory_grows_only_if_scatter_does_not_explain_it)
{
    assert_float_equal(slope_of(5000, 0), 5000, 0.01);
    assert_float_equal(slope_of(1000, 50000), 0, 0);
}

RUN_TESTS(cmocka_unit_test(a_lock_is_ranked_by_its_waits_with_the_caller_that_has_most_of_them),
          cmocka_unit_test(memory_grows_only_if_scatter_does_not_explain_it))
