#include "analysis/groups.h"
#include "analysis/imbalance/imbalance.h"
#include "analysis/losses/losses.h"
#include "model/ops/fold.h"
#include "model/ops/ranks.h"
#include "support/profiles.h"

/* A rank whose main thread spends 100 ms in step and 10 ms in work, and whose worker `ms`. */
static struct profile make_rank(int64_t rank, int64_t ms)
{
    struct profile profile = {0};
    struct run *run = profile_add_run(&profile, "model", (100 - rank) * NS_PER_MS);
    struct process *process = PROFILE_ADD(&profile, processes);
    require(run && process);
    run->rank = process->rank = rank;
    run->elapsed_ns = 100 * NS_PER_MS;
    process->run = 0;
    process->pid = 500;
    process->name = profile_text(&profile, "model");
    for (int worker = 0; worker < 2; worker++) {
        struct thread *thread = PROFILE_ADD(&profile, threads);
        require(thread);
        thread->process = 0;
        thread->tid = 500 + worker;
        thread->name = profile.processes.items[0].name;
        thread->time.wall_ns = thread->time.state_ns[STATE_RUN] = 100 * NS_PER_MS;
        if (!ms)
            continue;
        int64_t step = add_region(&profile, UNKNOWN, "step", RUNNING(worker ? 0 : 100));
        int64_t work = add_region(&profile, step, "work", RUNNING(worker ? ms : 10));
        struct region_counter *counter = PROFILE_ADD(&profile, region_counters);
        require(counter);
        counter->region = work;
        counter->event = profile_text(&profile, "cycles");
        counter->value = 7;
    }
    return profile;
}

static struct profile merge_job(size_t budget_bytes)
{
    static const int64_t worker_ms[] = {20, 0, 90, 5};
    struct profile profile = {0};
    struct merger merger = {&profile, budget_bytes};
    for (size_t rank = 0; rank < COUNT_OF(worker_ms); rank++) {
        struct profile next = make_rank((int64_t)rank, worker_ms[rank]);
        merger_add(&merger, &next);
        profile_free(&next);
    }
    merger_finish(&merger);
    profile_find_imbalance(&profile);
    assert_int_equal(profile_validate(&profile, &(struct error){0}), 0);
    return profile;
}

static void assert_row(const struct imbalance *row, struct imbalance expected)
{
    expected.region = row->region;
    assert_string_equal(row->over, expected.over);
    expected.over = row->over;
    assert_memory_equal(row, &expected, sizeof(expected));
}

static void check_job(const struct profile *profile)
{
    const int64_t ms = NS_PER_MS;
    const struct imbalance *rows = profile->imbalance.items;
    assert_int_equal(profile->imbalance.count, 3);
    /* Rank 1 has no regions. */
    assert_row(&rows[0], (struct imbalance){0, OVER_RANKS, UNKNOWN, 3, 3, 0, 75 * ms, 100 * ms, 1,
                                            0, 25 * ms, true, 1});
    assert_row(&rows[1], (struct imbalance){0, OVER_RANKS, UNKNOWN, 3, 6, 0, 30 * ms, 90 * ms, 1, 2,
                                            60 * ms, true, 1});
    assert_row(&rows[2], (struct imbalance){0, OVER_THREADS, 2, 2, 2, 10 * ms, 50 * ms, 90 * ms,
                                            500, 501, 40 * ms, true, UNKNOWN});
    struct groups groups;
    require(groups_build(&groups, profile, false));
    assert_int_equal(groups.thread_count, 8);
    assert_true(groups.threads.items[0].main && !groups.threads.items[1].main);
    assert_int_equal(groups.spreads.items[0].own.wall_ns, 270 * ms);
    assert_int_equal(groups.threads.items[1].outside.wall_ns, (400 - 115) * ms);
    assert_int_equal(groups.regions.items[1].time.wall_ns, 145 * ms);
    assert_in_range(groups.regions.items[1].p99_ns, 89 * ms, 90 * ms);
    struct losses losses = {&groups};
    require(losses_find(&losses));
    assert_int_equal(losses.count, 2);
    assert_int_equal(losses.items[0].kind, LOSS_IMBALANCE);
    assert_ptr_equal(losses.items[0].imbalance, &rows[1]);
    groups_free(&groups);
    int64_t cycles = 0;
    FOR_EACH(counter, &profile->region_counters)
        cycles += counter->value;
    assert_int_equal(cycles, 6 * 7);
}

TEST(a_rank_is_as_slow_as_its_slowest_thread)
{
    struct profile profile = merge_job(0);
    assert_int_equal(profile.processes.count, 4);
    check_job(&profile);
    profile_free(&profile);
}

TEST(folding_changes_no_figure_whenever_it_begins)
{
    for (size_t regions = 1; regions < 12; regions += 4) {
        struct profile profile = merge_job(regions * sizeof(struct region));
        assert_int_equal(profile.processes.count, 1);
        check_job(&profile);
        profile_free(&profile);
    }
}

static int64_t count_faults(struct rank_faults faults)
{
    return faults.unranked + faults.strangers.count + faults.missing.count + faults.repeated.count;
}

TEST(without_a_name_a_job_is_known_by_when_it_ran)
{
    struct profile profile = merge_job(0);
    assert_int_equal(count_faults(profile_check_ranks(&profile)), 0);
    profile.runs.items[2].started_unix_ns += 60 * NS_PER_S;
    profile.runs.items[3].started_unix_ns += 60 * NS_PER_S;
    struct rank_faults faults = profile_check_ranks(&profile);
    struct rank_list strangers = faults.strangers;
    assert_int_equal(count_faults(faults), 2);
    assert_int_equal(faults.lowest_rank, 0);
    assert_int_equal(strangers.range_count, 1);
    assert_int_equal(strangers.ranges[0].first, 2);
    assert_int_equal(strangers.ranges[0].last, 3);
    profile_free(&profile);
}

RUN_TESTS(cmocka_unit_test(a_rank_is_as_slow_as_its_slowest_thread),
          cmocka_unit_test(folding_changes_no_figure_whenever_it_begins),
          cmocka_unit_test(without_a_name_a_job_is_known_by_when_it_ran))
