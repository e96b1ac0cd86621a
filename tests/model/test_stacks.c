/* Frames and stacks, and wall samples through folding and subtraction. */
#include "support/profiles.h"

#include "model/ops/fold.h"
#include "model/ops/roles.h"
#include "model/ops/subtract.h"

static int64_t stack_in(struct profile *profile, const char *start, const char *function)
{
    const struct frame frames[] = {
        {"getline", "/lib/libc.so.6", .offset = UNKNOWN},
        {"std::istream::get", "/bin/app", .offset = UNKNOWN},
        {function, "/bin/app", .offset = UNKNOWN},
        {start, "/bin/app", .offset = UNKNOWN},
        {"start_thread", "/bin/app", .offset = UNKNOWN},
    };
    return profile_stack_of(profile, frames, COUNT_OF(frames));
}

/* Has two threads of one name, each with a sample and an interval of `ns`. */
static struct profile make_profile(int64_t ns, bool other_order)
{
    struct profile profile = {0};
    struct run *run = PROFILE_ADD(&profile, runs);
    struct process *process = PROFILE_ADD(&profile, processes);
    require(run && process);
    run->elapsed_ns = process->elapsed_ns = ns;
    process->pid = 1;
    process->name = profile_text(&profile, "app");
    if (other_order)
        stack_in(&profile, "writer", "load");

    for (int64_t i = 0; i < 2; i++) {
        struct thread *thread = PROFILE_ADD(&profile, threads);
        struct wall_sample *sample = PROFILE_ADD(&profile, wall_samples);
        struct interval *interval = PROFILE_ADD(&profile, intervals);
        require(thread && sample && interval);
        *thread = (struct thread){0, 2 + i, process->name, 1, .time = {ns, {[STATE_SLEEP] = ns}}};
        *sample = (struct wall_sample){0,
                                       i,
                                       2 + i,
                                       profile_text(&profile, "sleep"),
                                       profile_text(&profile, "disk"),
                                       .stack = stack_in(&profile, i ? "writer" : "reader", "load"),
                                       .region = UNKNOWN,
                                       .count = 1,
                                       .wall_ns = ns};
        *interval = (struct interval){i, 0, ns, sample->state, .stack = sample->stack};
    }
    return profile;
}

TEST(stacks_share_their_frames_and_outer_parts)
{
    struct profile profile = {0};
    int64_t first = stack_in(&profile, "reader", "load");
    assert_int_not_equal(stack_in(&profile, "reader", "store"), first);
    assert_int_equal(stack_in(&profile, "reader", "load"), first);
    assert_int_equal(profile.frames.count, 6);
    assert_int_equal(profile.stacks.count, 8);
    profile_free(&profile);
}

TEST(own_code_is_past_the_standard_libraries)
{
    struct profile profile = {0};
    int64_t own = stack_own_code(&profile, stack_in(&profile, "reader", "load"));
    assert_string_equal(stack_frame(&profile, own)->function, "load");

    int64_t none = stack_in(&profile, "std::thread::_M_run", "__nanosleep");
    assert_int_equal(stack_own_code(&profile, none), none);
    profile_free(&profile);
}

TEST(the_functions_of_our_headers_are_not_own_code)
{
    assert_false(frame_is_own_code(&(struct frame){"sj_scope_begin_", "/bin/app"}));
    assert_false(frame_is_own_code(&(struct frame){"sojourn::scope::stop", "/bin/app"}));
}

TEST(java_packages_are_not_taken_for_those_of_go)
{
    assert_true(frame_is_own_code(&(struct frame){"net.shop.Cart.add", .kind = "java"}));
    assert_false(frame_is_own_code(&(struct frame){"java.util.HashMap.put", .kind = "java"}));
}

/* Else a team would be split by the section in which each thread happened to spend most. */
TEST(the_threads_of_every_openmp_runtime_have_one_start)
{
    static const char *const runtimes[] = {"/lib/libgomp.so.1", "/lib/libomp.so.5",
                                           "/opt/libiomp5.so", "/wheel/libgomp-a34b3233.so.1.0.0"};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        struct profile profile = make_profile(5, false);
        const struct frame frames[] = {{"solve._omp_fn.0", "/bin/app"}, {"worker", runtimes[i]}};
        profile.wall_samples.items[0].stack = profile_stack_of(&profile, frames, COUNT_OF(frames));

        const char **starts = threads_start_functions(&profile);
        require(starts);
        assert_string_equal(starts[0], "OpenMP");
        assert_string_equal(starts[1], "writer");
        free((void *)starts);
        profile_free(&profile);
    }
}

TEST(folded_ranks_take_no_more_room_than_one)
{
    const int64_t ranks = 2000;
    struct profile sum = {0};
    struct merger merger = {&sum, .budget_bytes = 10000};
    for (int64_t rank = 0; rank < ranks; rank++) {
        struct profile one = make_profile(5, rank % 2);
        merger_add(&merger, &one);
        profile_free(&one);
    }
    merger_finish(&merger);

    struct error error;
    assert_int_equal(profile_validate(&sum, &error), 0);
    assert_int_equal(sum.stacks.count, 9);
    assert_int_equal(sum.intervals.count, 0);
    assert_int_equal(sum.threads.count, 2);
    assert_int_equal(sum.wall_samples.count, 2);
    FOR_EACH(sample, &sum.wall_samples) {
        assert_int_equal(sample->wall_ns, 5 * ranks);
        assert_int_equal(sum.threads.items[sample->thread].time.wall_ns, 5 * ranks);
    }
    profile_free(&sum);
}

TEST(subtraction_matches_stacks_by_what_they_hold)
{
    struct profile earlier = make_profile(30, true);
    struct profile later = make_profile(100, false);
    later.wall_samples.items[0].wall_ns = 30;
    profile_subtract(&later, &earlier);

    assert_int_equal(later.wall_samples.count, 1);
    assert_int_equal(later.wall_samples.items[0].tid, 3);
    assert_int_equal(later.wall_samples.items[0].wall_ns, 70);
    assert_int_equal(later.intervals.items[0].start_ns, 30);
    assert_int_equal(later.intervals.items[0].duration_ns, 70);
    profile_free(&earlier);
    profile_free(&later);
}

RUN_TESTS(cmocka_unit_test(stacks_share_their_frames_and_outer_parts),
          cmocka_unit_test(own_code_is_past_the_standard_libraries),
          cmocka_unit_test(the_functions_of_our_headers_are_not_own_code),
          cmocka_unit_test(java_packages_are_not_taken_for_those_of_go),
          cmocka_unit_test(the_threads_of_every_openmp_runtime_have_one_start),
          cmocka_unit_test(folded_ranks_take_no_more_room_than_one),
          cmocka_unit_test(subtraction_matches_stacks_by_what_they_hold))
