/* Scaling and derived figures. Pipes stand in for the descriptors of events that need a PMU. */
#include "instruments/counters/counting.h"
#include "support/unit.h"

#include <math.h>
#include <unistd.h>

static struct counting counting;
static struct profile profile;

static void plan(const char *events)
{
    struct error error;
    counting = (struct counting){0};
    setenv("SOJOURN_SYSFS", "/nonexistent", 1);
    require(event_list_add(&counting.events, events, &error) == 0);
    require(counting_plan(&counting, &error) == 0);
}

static void feed(size_t row, int64_t raw, int64_t enabled_ns, int64_t running_ns)
{
    int ends[2];
    int64_t words[] = {raw, enabled_ns, running_ns};
    struct counting_probe *probe = ARRAY_PUSH(&counting.probes);
    require(probe && pipe(ends) == 0 && write(ends[1], words, sizeof(words)) == sizeof(words));
    close(ends[1]);
    *probe = (struct counting_probe){&counting.events.items[row], row, -1, ends[0]};
}

static void take(void)
{
    counting_take(&counting, NS_PER_S, NULL);
    counting_close(&counting);
}

static const struct counter *report(void)
{
    profile_free(&profile);
    counting_report(&counting, UNKNOWN, &profile);
    counting_free(&counting);
    require(profile.counters.items);
    return profile.counters.items;
}

static void assert_metric(const struct counter *counter, double metric, const char *unit)
{
    assert_float_equal(counter->metric, metric, 1e-6);
    assert_string_equal(counter->metric_unit, unit);
}

TEST(ratios_pair_like_with_like)
{
    static const int64_t counts[] = {500000000, 1500000000, 3000000000, 1000, 200, 50, 4000, 40};
    plan("task-clock,cycles,instructions,instructions:u,cache-references,cache-misses,"
         "L1-dcache-loads,L1-dcache-load-misses");
    for (size_t row = 0; row < COUNT_OF(counts); row++)
        feed(row, counts[row], 10, 10);
    take();
    const struct counter *counters = report();
    assert_metric(&counters[0], 0.5, "CPUs utilized");
    assert_metric(&counters[1], 3, "GHz");
    assert_metric(&counters[2], 2, "insn per cycle");
    assert_metric(&counters[3], 2, "K/sec");
    assert_metric(&counters[5], 25, "% of all cache refs");
    assert_metric(&counters[7], 1, "% of all L1-dcache accesses");
    assert_null(counters[0].estimated);
}

TEST(each_thread_is_scaled_by_its_own_coverage)
{
    plan("cycles,instructions,branches");
    feed(0, 1000, 100, 25);
    feed(0, 10, 100, 100);
    feed(1, 0, 100, 0);
    feed(2, 0, 0, 0);
    take();
    const struct counter *counters = report();
    assert_int_equal(counters[0].value, 4010);
    assert_int_equal(counters[0].raw, 1010);
    assert_string_equal(counters[0].estimated, "value");
    assert_false(known(counters[1].value));
    assert_int_equal(profile.warnings.count, 1);
    assert_int_equal(counters[2].value, 0);
}

TEST(kinds_of_core_add_up_unscaled)
{
    plan("cycles");
    counting.events.items[0].scope = SCOPE_HYBRID;
    counting.rows.items[0].instances = 2;
    feed(0, 900, 100, 75);
    feed(0, 100, 100, 25);
    take();
    const struct counter *counters = report();
    assert_int_equal(counters[0].value, 1000);
    assert_null(counters[0].estimated);
}

TEST(runs_give_a_mean_and_its_error)
{
    plan("cycles");
    for (int64_t raw = 90; raw <= 110; raw += 10) {
        feed(0, raw, 1, 1);
        take();
    }
    const struct counter *counters = report();
    assert_int_equal(counters[0].value, 100);
    assert_float_equal(counters[0].noise_percent, 10 / sqrt(3), 1e-6);
}

RUN_TESTS(cmocka_unit_test(ratios_pair_like_with_like),
          cmocka_unit_test(each_thread_is_scaled_by_its_own_coverage),
          cmocka_unit_test(kinds_of_core_add_up_unscaled),
          cmocka_unit_test(runs_give_a_mean_and_its_error))
