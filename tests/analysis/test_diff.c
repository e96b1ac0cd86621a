#include "analysis/diff/comparison.h"
#include "support/profiles.h"

static struct comparison comparison;
static struct profile profile;

static int forget(__attribute__((unused)) void **state)
{
    comparison_free(&comparison);
    comparison = (struct comparison){0};
    return 0;
}

static void end_run(enum side side)
{
    comparison_add_run(&comparison, side, &profile, "run.sjr");
    profile_free(&profile);
    profile = (struct profile){0};
}

/* Gives the change of the whole run. */
static const struct change *judge(void)
{
    comparison.fail_over_percent = 10;
    require(comparison_judge(&comparison));
    return &comparison.changes.items[WHOLE_RUN];
}

static const struct change *most_changed(void)
{
    require(comparison.bottlenecks.count);
    return &comparison.changes.items[comparison.bottlenecks.items[0]];
}

TEST(idle_and_busy_threads_beside_the_path_change_nothing)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        int64_t ms = side ? 400 : 100;
        add_run(&profile, UNKNOWN, ASLEEP(ms));
        add_bottleneck(&profile, STATE_SLEEP, "main", "usleep", ms);
        add_thread(&profile, "idle", ASLEEP(ms));
        add_thread(&profile, "busy", TIME([STATE_RUN] = 100, [STATE_READY] = ms - 100));
        end_run(side);
    }
    const struct change *run = judge();
    assert_true(run->fails);
    assert_int_equal(run->reasons[0].state, STATE_SLEEP);
    assert_int_equal(run->reasons[0].ns, MS(300));
    assert_ptr_equal(run->reasons[0].culprit, most_changed());
    assert_int_equal(run->reasons[1].ns, 0);
}

TEST(without_bottlenecks_on_every_run_threads_states_are_fitted_to_the_run)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct breakdown time = TIME([STATE_RUN] = side ? 220 : 200, [STATE_READY] = side ? 900 : 0,
                                     [STATE_SLEEP] = side ? 200 : 0);
        add_run(&profile, UNKNOWN, time);
        add_thread(&profile, "idle", ASLEEP(time.wall_ns / NS_PER_MS));
        if (side == SIDE_OLD)
            add_bottleneck(&profile, STATE_RUN, "main", NULL, 200);
        end_run(side);
    }
    const struct change *run = judge();
    assert_int_equal(run->reasons[0].state, STATE_SLEEP);
    assert_int_equal(run->reasons[0].ns, MS(200));
    assert_int_equal(comparison.bottlenecks.count, 0);
    assert_int_equal(comparison.caveats.items[0].kind, CAVEAT_NO_PATH);
}

TEST(a_file_with_another_name_is_the_same_bottleneck)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        add_run(&profile, UNKNOWN, ASLEEP(500));
        add_bottleneck(&profile, STATE_SLEEP, "commit", "fsync", 500)->object =
            side ? "/tmp/Xk2/wal" : "/tmp/a9Q/wal";
        end_run(side);
    }
    judge();
    assert_int_equal(comparison.bottlenecks.count, 1);
    assert_int_equal(most_changed()->verdict, VERDICT_SAME);
    assert_int_equal(comparison.findings.count, 0);
}

TEST(lines_that_are_pooled_or_addressed_differently_are_no_change)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        add_run(&profile, UNKNOWN, RUNNING(1000));
        const char *const functions[] = {"solve", side ? "[app+0x1c0]" : "[app+0x180]"};
        for (int i = 0; i < 2; i++) {
            struct wall_sample *sample =
                add_wall_sample(&profile, STATE_RUN, CAUSE_NONE, UNKNOWN, 500);
            sample->critical_ns = MS(500);
            sample->stack =
                add_bottleneck(&profile, STATE_RUN, functions[i], NULL, side ? 500 : 1000 * i)
                    ->stack;
        }
        end_run(side);
    }
    judge();
    assert_int_equal(comparison.bottlenecks.count, 2);
    assert_int_equal(comparison.findings.count, 0);
}

TEST(calls_come_from_a_region_only_if_both_sides_have_it)
{
    static const char *const new_names[] = {"commit", "renamed"};
    for (int renamed = 0; renamed < 2; renamed++) {
        forget(NULL);
        for (int side = 0; side < SIDE_COUNT; side++) {
            int64_t ms = side ? 900 : 100;
            add_run(&profile, UNKNOWN, ASLEEP(ms));
            int64_t region = add_region(&profile, UNKNOWN, new_names[side && renamed], ASLEEP(ms));
            add_bottleneck(&profile, STATE_SLEEP, "commit", "fsync", ms)->region = region;
            end_run(side);
        }
        assert_true(judge()->fails);
        assert_int_equal(most_changed()->rise_ns, MS(800));
        assert_int_equal(most_changed()->counted == NULL, renamed);
    }
}

TEST(repeats_let_a_smaller_shift_between_functions_stand_out)
{
    for (int repeats = 1; repeats <= 3; repeats += 2) {
        forget(NULL);
        for (int run = 0; run < SIDE_COUNT * repeats; run++) {
            int64_t shift_ms = run % SIDE_COUNT ? 30 : 0;
            add_run(&profile, UNKNOWN, RUNNING(1000));
            add_bottleneck(&profile, STATE_RUN, "solve", NULL, 900 - shift_ms);
            add_bottleneck(&profile, STATE_RUN, "parse", NULL, 100 + shift_ms);
            end_run(run % SIDE_COUNT);
        }
        assert_false(judge()->fails);
        assert_int_equal(comparison.findings.count, repeats > 1);
        assert_int_equal(comparison.failures, 0);
    }
}

TEST(the_run_fails_though_its_only_region_is_as_before)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        add_run(&profile, UNKNOWN, RUNNING(side ? 700 : 100));
        add_region(&profile, UNKNOWN, "solve", RUNNING(100));
        end_run(side);
    }
    assert_true(judge()->fails);
    assert_int_equal(comparison.failures, 1);
}

RUN_TESTS(
    cmocka_unit_test_teardown(idle_and_busy_threads_beside_the_path_change_nothing, forget),
    cmocka_unit_test_teardown(without_bottlenecks_on_every_run_threads_states_are_fitted_to_the_run,
                              forget),
    cmocka_unit_test_teardown(a_file_with_another_name_is_the_same_bottleneck, forget),
    cmocka_unit_test_teardown(lines_that_are_pooled_or_addressed_differently_are_no_change, forget),
    cmocka_unit_test_teardown(calls_come_from_a_region_only_if_both_sides_have_it, forget),
    cmocka_unit_test_teardown(repeats_let_a_smaller_shift_between_functions_stand_out, forget),
    cmocka_unit_test_teardown(the_run_fails_though_its_only_region_is_as_before, forget))
