#include "analysis/imbalance/imbalance.h"
#include "analysis/losses/losses.h"
#include "support/profiles.h"

static struct profile profile;
static struct groups groups;

static int forget(__attribute__((unused)) void **state)
{
    groups_free(&groups);
    profile_free(&profile);
    groups = (struct groups){0};
    profile = (struct profile){0};
    return 0;
}

static struct losses find_with(const struct filter *filter, bool only_news)
{
    groups_free(&groups);
    profile_find_imbalance(&profile);
    require(groups_build(&groups, &profile, false));
    struct losses losses = {&groups, filter, only_news};
    require(losses_find(&losses));
    return losses;
}

static struct losses find(void)
{
    return find_with(NULL, false);
}

static struct loss only_loss(enum loss_kind kind, int64_t ms)
{
    struct losses losses = find();
    assert_int_equal(losses.count, 1);
    assert_int_equal(losses.items[0].kind, kind);
    assert_int_equal(losses.items[0].ns, MS(ms));
    return losses.items[0];
}

static const char *name_of(const struct imbalance *row)
{
    require(row);
    return profile.regions.items[row->region].name;
}

TEST(the_largest_come_first_and_small_ones_not_at_all)
{
    add_run(&profile, UNKNOWN, TIME([STATE_RUN] = 700, [STATE_SLEEP] = 300));
    add_region(&profile, UNKNOWN, "brief", ASLEEP(19));
    int64_t outer = add_region(&profile, UNKNOWN, "outer", ASLEEP(281));
    int64_t inner = add_region(&profile, outer, "inner", ASLEEP(200));

    struct losses losses = find();
    assert_int_equal(losses.count, 2);
    assert_int_equal(losses.items[0].region, inner);
    assert_int_equal(losses.items[1].ns, MS(81));

    losses = find_with(&(struct filter){.region = "outer/inner"}, false);
    assert_int_equal(losses.count, 1);
    assert_int_equal(losses.items[0].region, inner);
    assert_int_equal(find_with(&(struct filter){.region = "outer"}, false).count, 2);
    assert_int_equal(find_with(&(struct filter){.state = "sleep"}, false).count, 2);
    assert_int_equal(find_with(&(struct filter){.state = "lock"}, false).count, 0);
}

static struct loss run_queue_loss(struct breakdown each, int64_t ms)
{
    forget(NULL);
    add_run(&profile, UNKNOWN, each);
    for (int i = 0; i < 3; i++)
        add_thread(&profile, "worker", each);
    return only_loss(LOSS_RUN_QUEUE, ms);
}

TEST(threads_are_blamed_only_for_cpus_that_they_filled)
{
    struct loss loss = run_queue_loss(TIME([STATE_RUN] = 500, [STATE_READY] = 500), 2000);
    assert_int_equal(loss.rival, RIVAL_ITSELF);
    assert_float_equal(loss.runnable, 4, 1e-6);
    assert_int_equal(run_queue_loss(TIME([STATE_RUN] = 250, [STATE_READY] = 750), 3000).rival,
                     RIVAL_UNKNOWN);
    assert_int_equal(run_queue_loss(TIME([STATE_RUN] = 50, [STATE_READY] = 950), 3800).rival,
                     RIVAL_OTHERS);
    assert_int_equal(find_with(&(struct filter){.thread = "worker"}, false).items[0].rival,
                     RIVAL_UNKNOWN);
}

TEST(threads_that_worked_at_once_leave_a_standstill)
{
    add_run(&profile, UNKNOWN, TIME([STATE_RUN] = 1000, [STATE_SLEEP] = 1000));
    add_bottleneck(&profile, STATE_SLEEP, "main", "sleep", 1000);
    add_thread(&profile, "worker", RUNNING(1000));
    for (int64_t thread = 0; thread < 2; thread++) {
        struct interval *interval = PROFILE_ADD(&profile, intervals);
        require(interval);
        *interval = (struct interval){thread, 0, MS(1000), profile_text(&profile, "run")};
    }
    assert_true(only_loss(LOSS_STANDSTILL, 1000).is_bottleneck);
    assert_int_equal(find_with(NULL, true).count, 0);

    profile.intervals.items[1].start_ns = MS(1000);
    assert_int_equal(find().count, 0);
}

TEST(waits_for_work_or_for_other_threads_are_no_losses)
{
    add_run(&profile, UNKNOWN, ASLEEP(1000));
    int64_t join = add_region(&profile, UNKNOWN, "join", ASLEEP(300));
    int64_t log = add_region(&profile, UNKNOWN, "log", ASLEEP(100));
    assert_int_equal(find().count, 3);

    add_wall_sample(&profile, STATE_SLEEP, CAUSE_JOIN, join, 300);
    add_wall_sample(&profile, STATE_SLEEP, CAUSE_DISK, log, 100);
    add_wall_sample(&profile, STATE_SLEEP, CAUSE_NETWORK, UNKNOWN, 600)->idle = true;
    assert_false(only_loss(LOSS_IN_REGION, 100).is_bottleneck);
    assert_int_equal(find_with(NULL, true).count, 1);
}

TEST(a_lock_that_is_a_bottleneck_is_no_news)
{
    add_run(&profile, UNKNOWN, TIME([STATE_RUN] = 600, [STATE_LOCK] = 400));
    add_lock(&profile, EVENT_ADAPTIVE_BLOCK, "queue", "push", 300);
    add_lock(&profile, EVENT_ADAPTIVE_BLOCK, "cache", "get", 100);
    add_bottleneck(&profile, STATE_LOCK, "push", NULL, 300)->object =
        profile_text(&profile, "queue");

    struct losses losses = find_with(NULL, true);
    assert_int_equal(losses.count, 1);
    assert_string_equal(losses.items[0].lock.lock, "cache");
}

TEST(sleep_at_a_barrier_is_listed_once)
{
    add_run(&profile, UNKNOWN, TIME([STATE_RUN] = 600, [STATE_SLEEP] = 400));
    int64_t step =
        add_region(&profile, UNKNOWN, "step", TIME([STATE_RUN] = 600, [STATE_SLEEP] = 400));
    add_lock(&profile, EVENT_BARRIER_WAIT, "meeting", "step", 400)->region = step;
    only_loss(LOSS_BARRIER, 400);
}

TEST(the_one_rank_that_enters_a_region_is_blamed_wherever_the_wait_is)
{
    for (int64_t rank = 0; rank < 40; rank++) {
        add_run(&profile, rank,
                rank == 7 ? RUNNING(1000) : TIME([STATE_RUN] = 200, [STATE_SLEEP] = 800));
        add_region(&profile, UNKNOWN, "exchange", ASLEEP(rank == 7 ? 1 : 800));
        if (rank == 7)
            add_region(&profile, UNKNOWN, "write", RUNNING(800));
    }
    struct loss loss = only_loss(LOSS_IMBALANCE, 39 * 800);
    assert_string_equal(name_of(loss.imbalance), "write");
    assert_int_equal(loss.imbalance->max_at, 7);
    assert_int_equal(loss.imbalance->absent, 39);
    assert_string_equal(name_of(loss.mirror), "exchange");
    assert_true(loss.mirror_waits);
}

/* Rank 0 is slower by `ms` in each half of its physics, and by `own_ms` outside them. */
static void add_nested_job(int64_t ms, int64_t own_ms)
{
    for (int64_t rank = 0; rank < 2; rank++) {
        int64_t half_ms = rank ? 100 : 100 + ms;
        int64_t physics_ms = 2 * half_ms + (rank ? 0 : own_ms);
        add_run(&profile, rank, RUNNING(1000));
        int64_t step = add_region(&profile, UNKNOWN, "step", RUNNING(1000));
        int64_t physics = add_region(&profile, step, "physics", RUNNING(physics_ms));
        add_region(&profile, physics, "radiation", RUNNING(half_ms));
        add_region(&profile, physics, "clouds", RUNNING(half_ms));
        add_region(&profile, step, "exchange", RUNNING(1000 - physics_ms));
    }
}

TEST(an_imbalance_is_listed_for_its_parts_or_as_a_whole)
{
    add_nested_job(300, 0);
    struct losses losses = find();
    assert_int_equal(losses.count, 2);
    assert_string_equal(name_of(losses.items[0].imbalance), "radiation");
    assert_string_equal(name_of(losses.items[1].imbalance), "clouds");
    assert_int_equal(losses.items[0].ns + losses.items[1].ns, MS(600));

    forget(NULL);
    add_nested_job(100, 400);
    assert_string_equal(name_of(only_loss(LOSS_IMBALANCE, 600).imbalance), "physics");
}

TEST(time_in_mpi_is_the_wait_though_it_comes_first)
{
    for (int64_t rank = 0; rank < 2; rank++) {
        add_run(&profile, rank, RUNNING(1000));
        int64_t halo = add_region(&profile, UNKNOWN, "halo", RUNNING(rank ? 700 : 100));
        add_wall_sample(&profile, STATE_RUN, CAUSE_MPI, halo, rank ? 700 : 100);
        add_region(&profile, UNKNOWN, "solve", RUNNING(rank ? 300 : 900));
    }
    assert_string_equal(name_of(only_loss(LOSS_IMBALANCE, 600).imbalance), "solve");
}

TEST(the_time_that_ranks_wait_goes_to_the_bottleneck_that_they_wait_for)
{
    /* Each rank's bottlenecks count half, as after a merge. */
    for (int64_t rank = 0; rank < 2; rank++) {
        int64_t waited_ms = rank ? 700 : 100;
        add_run(&profile, rank, RUNNING(1000));
        int64_t halo = add_region(&profile, UNKNOWN, "halo", RUNNING(waited_ms));
        struct bottleneck *wait =
            add_bottleneck(&profile, STATE_RUN, "swap", "PMPI_Wait", waited_ms / 2);
        wait->region = halo;
        add_wall_sample(&profile, STATE_RUN, CAUSE_NONE, halo, waited_ms)->stack = wait->stack;
        int64_t solve = add_region(&profile, UNKNOWN, "solve", RUNNING(1000 - waited_ms));
        add_bottleneck(&profile, STATE_RUN, "sweep", NULL, (1000 - waited_ms) / 2)->region = solve;
    }
    profile_find_imbalance(&profile);
    for (int again = 0; again < 2; again++) {
        profile_blame_slowest_ranks(&profile);
        int64_t sums_ns[2] = {0};
        FOR_EACH(line, &profile.bottlenecks)
            sums_ns[line->region % 2] += line->ns;
        assert_in_range(sums_ns[0], MS(99), MS(100));
        assert_in_range(sums_ns[1], MS(899), MS(900));
        assert_int_equal(profile.bottlenecks.items[0].process, 0);
    }
}

TEST(a_loss_per_step_replaces_the_part_that_totals_show)
{
    static const int64_t step_ms[2][4] = {{100, 100, 100, 20}, {20, 20, 20, 100}};
    for (int64_t rank = 0; rank < 2; rank++) {
        add_run(&profile, rank, RUNNING(400));
        int64_t physics = add_region(&profile, UNKNOWN, "physics", RUNNING(rank ? 160 : 320));
        for (int64_t step = 0; step < 4; step++) {
            struct event *call = PROFILE_ADD(&profile, events);
            require(call);
            call->region = physics;
            call->call = step + 1;
            call->start_ns = MS(100 * step);
            call->duration_ns = MS(step_ms[rank][step]);
        }
    }
    assert_int_equal(only_loss(LOSS_STEPS, 320).steps->hidden_ns, MS(80));
}

TEST(pauses_from_a_log_are_a_loss_of_their_program)
{
    add_run(&profile, UNKNOWN, RUNNING(1000));
    profile.processes.items[0].time = breakdown_unknown();
    add_collection(&profile, "auto", 0, 30);
    add_collection(&profile, "auto", 500, 70);
    struct loss loss = only_loss(LOSS_GC, 100);
    assert_int_equal(loss.count, 2);
    assert_int_equal(loss.longest_ns, MS(70));
}

RUN_TESTS(
    cmocka_unit_test_teardown(the_largest_come_first_and_small_ones_not_at_all, forget),
    cmocka_unit_test_teardown(threads_are_blamed_only_for_cpus_that_they_filled, forget),
    cmocka_unit_test_teardown(threads_that_worked_at_once_leave_a_standstill, forget),
    cmocka_unit_test_teardown(waits_for_work_or_for_other_threads_are_no_losses, forget),
    cmocka_unit_test_teardown(a_lock_that_is_a_bottleneck_is_no_news, forget),
    cmocka_unit_test_teardown(sleep_at_a_barrier_is_listed_once, forget),
    cmocka_unit_test_teardown(the_one_rank_that_enters_a_region_is_blamed_wherever_the_wait_is,
                              forget),
    cmocka_unit_test_teardown(an_imbalance_is_listed_for_its_parts_or_as_a_whole, forget),
    cmocka_unit_test_teardown(time_in_mpi_is_the_wait_though_it_comes_first, forget),
    cmocka_unit_test_teardown(the_time_that_ranks_wait_goes_to_the_bottleneck_that_they_wait_for,
                              forget),
    cmocka_unit_test_teardown(a_loss_per_step_replaces_the_part_that_totals_show, forget),
    cmocka_unit_test_teardown(pauses_from_a_log_are_a_loss_of_their_program, forget))
