/* The split of waits, on clocks that the test moves. */
#include "runtime/locks/split.h"

#include "runtime/ticks.h"
#include "support/unit.h"

static struct lock_split split;
static int64_t now_ns;
static int64_t cpu_ns;
static int64_t readings;
static int64_t preemption_ns; /* Strikes at the next reading. */

static int64_t read_now(void)
{
    return now_ns;
}

static int64_t read_cpu(void)
{
    readings++;
    now_ns += preemption_ns;
    preemption_ns = 0;
    return cpu_ns;
}

static void pass(int64_t on_ns, int64_t off_ns)
{
    now_ns += on_ns + off_ns;
    cpu_ns += on_ns;
}

static void begin_afresh(void)
{
    split = (struct lock_split){0};
    now_ns = NS_PER_S;
    readings = 0;
    time_sources.now_ns = read_now;
    time_sources.cpu_ns = read_cpu;
}

static struct wait_parts wait_on(enum lock_family family, int64_t on_ns, int64_t off_ns)
{
    struct lock_attempt attempt = {.family = family, .start_ns = now_ns};
    lock_split_begin(&split, &attempt);
    if (known(attempt.cpu_ns))
        lock_split_prepared(&split, NULL, &attempt, false);
    pass(on_ns, off_ns);
    return lock_split_end(&split, &attempt, now_ns);
}

TEST(long_waits_are_all_measured)
{
    begin_afresh();
    for (int i = 0; i < 1000; i++) {
        struct wait_parts parts = wait_on(FAMILY_MUTEX, 4000 + i, 60000);
        assert_true(parts.slept && !parts.estimated);
        assert_int_equal(parts.off_cpu_ns, 60000);
    }
}

TEST(a_storm_is_sampled_and_its_totals_stay_true)
{
    begin_afresh();
    int64_t off_ns = 0;
    int64_t true_off_ns = 0;
    int64_t sleeps = 0;
    int64_t true_sleeps = 0;
    int64_t estimates = 0;
    unsigned seed = 1;
    for (int i = 0; i < 1000000; i++) {
        bool sleeping = rand_r(&seed) % 3 == 0;
        struct wait_parts parts =
            wait_on(FAMILY_MUTEX, sleeping ? 3000 : 6000, sleeping ? 3000 : 0);
        off_ns += parts.off_cpu_ns;
        sleeps += parts.slept;
        estimates += parts.estimated;
        true_off_ns += sleeping ? 3000 : 0;
        true_sleeps += sleeping;
        pass(2000, 0);
    }
    assert_in_range(off_ns, true_off_ns * 95 / 100, true_off_ns * 105 / 100);
    assert_in_range(sleeps, true_sleeps * 95 / 100, true_sleeps * 105 / 100);
    assert_in_range(readings, 16000, 16200); /* A pair each millisecond, after a first burst. */
    assert_int_equal(estimates, 1000000 - readings / 2);
}

TEST(a_preempted_spinner_is_not_spinning)
{
    begin_afresh();
    for (int i = 0; i < 1000; i++)
        wait_on(FAMILY_SPIN, 500, 0);
    struct wait_parts parts = wait_on(FAMILY_SPIN, 100000, 4000000);
    assert_false(parts.slept);
    assert_int_equal(parts.off_cpu_ns, 4000000);
    assert_int_equal(parts.ready_ns, 4000000);
}

TEST(a_preemption_that_the_reading_invites_is_no_wait_for_a_free_lock)
{
    begin_afresh();
    preemption_ns = 4000000;
    assert_int_equal(wait_on(FAMILY_MUTEX, 100, 0).length_ns, 100);
    preemption_ns = 4000000;
    assert_int_equal(wait_on(FAMILY_MUTEX, 5000, 1000000).length_ns, 5005000);
}

RUN_TESTS(cmocka_unit_test(long_waits_are_all_measured),
          cmocka_unit_test(a_storm_is_sampled_and_its_totals_stay_true),
          cmocka_unit_test(a_preempted_spinner_is_not_spinning),
          cmocka_unit_test(a_preemption_that_the_reading_invites_is_no_wait_for_a_free_lock))
