#include "support/history.h"
#include "support/unit.h"

#include <signal.h>
#include <string.h>

#define MS NS_PER_MS

static int64_t charged_to(const struct profile *profile, const char *function)
{
    int64_t ns = 0;
    FOR_EACH(line, &profile->bottlenecks)
        ns += strcmp(stack_frame(profile, line->stack)->function, function) == 0 ? line->ns : 0;
    return ns;
}

TEST(a_consumer_that_keeps_waiting_is_off_the_path_even_while_it_works)
{
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, 2, 1000 * MS);
    uint32_t consume = history_activity(&history, 0, CAUSE_NONE, "consume", 600 * MS);
    uint32_t starve = history_activity(&history, 0, CAUSE_CONDITION, "take", 400 * MS);
    history_span(&history, 0, history_activity(&history, 1, CAUSE_DISK, "produce", 1000 * MS),
                 NOBODY);
    for (int64_t at_ns = 0; at_ns < 1000 * MS; at_ns += 10 * MS) {
        history_span(&history, at_ns, consume, NOBODY);
        history_span(&history, at_ns + 6 * MS, starve, 1);
    }

    history_conclude(&history);
    assert_int_equal(profile.bottlenecks.count, 1);
    assert_int_equal(charged_to(&profile, "produce"), 1000 * MS);
    assert_string_equal(profile.bottlenecks.items[0].waiters, "thread 0");
    profile_free(&profile);
}

TEST(a_thread_that_is_joined_briefly_at_the_end_gets_only_that)
{
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, 2, 1000 * MS);
    history_span(&history, 0, history_activity(&history, 0, CAUSE_DISK, "load", 990 * MS), NOBODY);
    history_span(&history, 0, history_activity(&history, 1, CAUSE_NONE, "spin", 1000 * MS), NOBODY);
    history_span(&history, 990 * MS, history_activity(&history, 0, CAUSE_JOIN, "end", 10 * MS), 1);

    history_conclude(&history);
    assert_int_equal(charged_to(&profile, "load"), 990 * MS);
    assert_int_equal(charged_to(&profile, "spin"), 10 * MS);
    profile_free(&profile);
}

TEST(a_server_shares_each_instant_among_those_with_work_and_leaves_out_the_idle_ones)
{
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, 3, 1000 * MS);
    uint32_t rests[3];
    for (uint32_t i = 0; i < 3; i++) {
        rests[i] = history_activity(&history, i, CAUSE_NETWORK, "await_request", 500 * MS);
        history.activities.items[rests[i]].awaits_request = true;
        history_span(&history, 0, rests[i], NOBODY);
    }
    history_span(&history, 100 * MS, history_activity(&history, 1, CAUSE_DISK, "store", 400 * MS),
                 NOBODY);
    history_span(&history, 300 * MS, history_activity(&history, 2, CAUSE_NONE, "parse", 200 * MS),
                 NOBODY);
    history_span(&history, 500 * MS, rests[1], NOBODY);
    history_span(&history, 500 * MS, rests[2], NOBODY);

    history_conclude(&history);
    assert_int_equal(profile.bottlenecks.count, 2);
    assert_int_equal(charged_to(&profile, "store"), 300 * MS);
    assert_int_equal(charged_to(&profile, "parse"), 100 * MS);
    profile_free(&profile);
}

TEST(a_watchdog_that_is_killed_a_poll_after_the_work_has_ended_is_passed_over)
{
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, 3, 1000 * MS);
    for (uint32_t child = 1; child < 3; child++) {
        struct process process = profile.processes.items[0];
        process.signal = child == 2 ? SIGTERM : UNKNOWN;
        *PROFILE_ADD(&profile, processes) = process;
        profile.threads.items[child].process = history.actors.items[child].main = child;
        history.actors.items[child].parent = 0;
    }
    history_span(&history, 0, history_activity(&history, 0, CAUSE_CHILD, "wait", 1000 * MS), 2);
    history_span(&history, 0, history_activity(&history, 1, CAUSE_DISK, "work", 998 * MS), NOBODY);
    history_span(&history, 0, history_activity(&history, 2, CAUSE_NONE, "watch", 999 * MS), NOBODY);
    *ARRAY_PUSH(&history.spans) = (struct span){998 * MS, 1, NOBODY, NOBODY};
    *ARRAY_PUSH(&history.spans) = (struct span){1000 * MS, 2, NOBODY, NOBODY};

    history_conclude(&history);
    assert_int_equal(charged_to(&profile, "work"), 998 * MS);
    profile_free(&profile);
}

TEST(a_deadlock_ends_the_trail)
{
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, 2, 100 * MS);
    history_span(&history, 0, history_activity(&history, 0, CAUSE_JOIN, "first", 100 * MS), 1);
    history_span(&history, 0, history_activity(&history, 1, CAUSE_JOIN, "second", 100 * MS), 0);

    history_conclude(&history);
    assert_int_equal(charged_to(&profile, "second"), 100 * MS);
    assert_true(profile.bottlenecks.items[0].trail_lost);
    profile_free(&profile);
}

TEST(many_small_functions_make_one_line_under_their_caller)
{
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, 1, 1000 * MS);
    for (int64_t i = 0; i < 70; i++) {
        const char *name = profile_format(&profile, "pass_%ld", i);
        history_span(&history, i * 10 * MS,
                     history_activity(&history, 0, CAUSE_NONE, name, 10 * MS), NOBODY);
    }
    history_span(&history, 700 * MS, history_activity(&history, 0, CAUSE_DISK, "save", 300 * MS),
                 NOBODY);

    history_conclude(&history);
    assert_int_equal(profile.bottlenecks.count, 2);
    assert_int_equal(charged_to(&profile, "main"), 700 * MS);
    assert_true(profile.bottlenecks.items[0].with_callees);
    profile_free(&profile);
}

TEST(samples_are_scaled_to_the_ledger_but_not_over_time_that_was_not_covered)
{
    for (int64_t covered_ms = 480; covered_ms <= 980; covered_ms += 500) {
        struct profile profile = {0};
        struct history history;
        history_begin(&history, &profile, 1, 1000 * MS);
        history.actors.items[0].polled_ns = covered_ms * MS;
        history_activity(&history, 0, CAUSE_DISK, "read_file", 300 * MS);
        history_activity(&history, 0, CAUSE_TIMER, "pause", 100 * MS);

        history_conclude(&history);
        int64_t stretched_ms = covered_ms + 20;
        int64_t total_ns = 0;
        FOR_EACH(sample, &profile.wall_samples) {
            int64_t ms[] = {[CAUSE_NONE] = 1000 - stretched_ms,
                            [CAUSE_DISK] = stretched_ms * 3 / 4,
                            [CAUSE_TIMER] = stretched_ms / 4};
            assert_int_equal(sample->wall_ns, ms[cause_named(sample->cause)] * MS);
            total_ns += sample->wall_ns;
        }
        assert_int_equal(total_ns, 1000 * MS);
        profile_free(&profile);
    }
}

TEST(coarsening_keeps_what_was_the_case_at_each_grid_point)
{
    struct span spans[] = {{0, 0, 1}, {3, 0, 2},  {4, 1, 7},  {8, 1, NOBODY},
                           {9, 0, 1}, {12, 0, 2}, {15, 2, 8}, {27, 2, NOBODY}};
    uint32_t latest[3];
    assert_int_equal(spans_coarsen(spans, COUNT_OF(spans), 10, latest, 3), 4);

    const int64_t expected[][3] = {{0, 0, 1}, {20, 0, 2}, {20, 2, 8}, {30, 2, NOBODY}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_memory_equal(((int64_t[]){spans[i].start_ns, spans[i].actor, spans[i].activity}),
                            expected[i], sizeof(expected[i]));
    assert_memory_equal(latest, ((uint32_t[]){1, NOBODY, 3}), sizeof(latest));
}

RUN_TESTS(
    cmocka_unit_test(a_consumer_that_keeps_waiting_is_off_the_path_even_while_it_works),
    cmocka_unit_test(a_thread_that_is_joined_briefly_at_the_end_gets_only_that),
    cmocka_unit_test(
        a_server_shares_each_instant_among_those_with_work_and_leaves_out_the_idle_ones),
    cmocka_unit_test(a_watchdog_that_is_killed_a_poll_after_the_work_has_ended_is_passed_over),
    cmocka_unit_test(a_deadlock_ends_the_trail),
    cmocka_unit_test(many_small_functions_make_one_line_under_their_caller),
    cmocka_unit_test(samples_are_scaled_to_the_ledger_but_not_over_time_that_was_not_covered),
    cmocka_unit_test(coarsening_keeps_what_was_the_case_at_each_grid_point))
