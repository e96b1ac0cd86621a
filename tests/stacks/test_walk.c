#include "base/hash.h"
#include "stacks/space.h"
#include "subject.h"

#include <sys/time.h>
#include <time.h>

static const char *symbol_at(struct subject *subject, size_t index)
{
    const char *symbol =
        index < subject->walk.count ? stacks_symbol(&subject->walk.frames[index]) : NULL;
    return symbol ? symbol : "";
}

/* On aarch64 a leaf's caller cannot be told if it was itself called through a pointer. */
static bool is_named(struct subject *subject, size_t index, const char *name)
{
    return !strcmp(symbol_at(subject, index), name) ||
           (REGISTER_SP == ARM_SP && index == 1 && !strcmp(symbol_at(subject, 1), "[unknown]"));
}

/* shapes.c explains the words. */
static bool is_expected(struct subject *subject, char *words)
{
    const struct walk *walk = &subject->walk;
    size_t at = 1;
    for (char *word; (word = strsep(&words, " "));) {
        bool is_cut_here = !strcmp(symbol_at(subject, at), STACK_CUT_NAME) && at + 1 == walk->count;
        if (!strcmp(word, "!") || (!strcmp(word, "?") && is_cut_here))
            return is_cut_here && !walk->whole;
        if (!strcmp(word, "..."))
            return !walk->whole && !strcmp(symbol_at(subject, walk->count - 1), STACK_CUT_NAME);
        if (!strcmp(word, "."))
            return walk->whole && walk->count - at <= 3;

        const char *name = strsep(&word, "*");
        for (long left = word ? strtol(word, NULL, 10) : *name != '?'; left > 0; left--) {
            if (!is_named(subject, at++, name))
                return false;
        }
    }
    return is_named(subject, at, "start") && walk->whole && walk->count == at + 3;
}

static void check_shapes(const char *command)
{
    struct subject *subject = subject_start(command);
    int threads = 0;
    char *lines = subject->said;
    for (char *line; *(line = strsep(&lines, "\n")); threads++) {
        int64_t tid = strtol(line, &line, 10);
        uint32_t id = subject_walk(subject, tid);
        if (!is_expected(subject, line + 1))
            fail_msg("%s: %.600s", line, subject_name(subject, id));

        /* Now from the caches. */
        size_t used = subject->journal.used;
        assert_int_equal(subject_walk(subject, tid), id);
        assert_int_equal(subject->journal.used, used);
    }
    assert_int_equal(threads, 15);
    subject_free(subject);
}

TEST(frames_without_a_frame_pointer)
{
    check_shapes("exec $P/shapes_plain");
}

TEST(frames_with_one)
{
    check_shapes("exec $P/shapes_framed");
}

TEST(frames_of_unoptimized_code)
{
    check_shapes("exec $P/shapes_unoptimized");
}

TEST(frames_of_a_static_program)
{
    check_shapes("exec $P/shapes_static");
}

TEST(a_copy_gives_as_much_as_it_holds)
{
    struct subject *subject = subject_start("exec $P/shapes_framed");
    const char *line = strstr(subject->said, " leaf descend*1000");
    while (line[-1] != '\n')
        line--;
    struct thread_snapshot snapshot = subject_snapshot(subject, strtol(line, NULL, 10));
    static char copy[128 << 10];
    snapshot.bytes = copy;
    snapshot.size =
        process_read(subject->pid, snapshot.registers.values[REGISTER_SP], copy, sizeof(copy));
    snapshot.stopped = false;
    stacks_walk(subject->stacks, &snapshot, &subject->walk);
    assert_true(subject->walk.whole);

    snapshot.size = 1024;
    stacks_walk(subject->stacks, &snapshot, &subject->walk);
    assert_in_range(subject->walk.count, 10, 100);
    assert_string_equal(symbol_at(subject, subject->walk.count - 2), "descend");
    assert_string_equal(symbol_at(subject, subject->walk.count - 1), STACK_CUT_NAME);

    for (uint64_t seed = 0; seed < 100; seed++) {
        for (size_t i = 0; i < snapshot.size; i++)
            copy[i] = (char)hash_pair(seed, i);
        stacks_walk(subject->stacks, &snapshot, &subject->walk);
        assert_int_equal(subject->walk.count, 2);
        assert_false(subject->walk.whole);
    }
    subject_free(subject);
}

TEST(a_process_that_has_gone_gives_a_marked_stack)
{
    struct subject *subject = subject_start("exec $P/shapes_plain");
    struct thread_snapshot snapshot = subject_snapshot(subject, subject->pid);
    subject_kill(subject);
    stacks_walk(subject->stacks, &snapshot, &subject->walk);
    assert_string_equal(subject_name(subject, stacks_intern(subject->stacks, &subject->walk)),
                        "[unknown] [stack cut] ");
    subject_free(subject);
}

static struct stacks *own_stacks;
static struct walk own_walk;
static volatile sig_atomic_t interruptions;
static volatile sig_atomic_t in_vdso;
static volatile sig_atomic_t broken;

/* It interrupts only the loop below, so it may allocate. */
static void walk_interrupted(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
    struct thread_snapshot snapshot = {
        getpid(), getpid(), 0, registers_from_context(&((ucontext_t *)context)->uc_mcontext),
        .stopped = true};
    stacks_walk(own_stacks, &snapshot, &own_walk);
    const char *module = stacks_module(own_walk.frames);
    in_vdso += module && !strcmp(module, "[vdso]");
    broken += !own_walk.whole;
    interruptions++;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, interruptions < 500 ? 100 : 0}},
              NULL);
}

TEST(a_running_thread_is_walked_from_any_instruction)
{
    own_stacks = stacks_open(NULL);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_sigaction = walk_interrupted, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
    for (struct timespec now; interruptions < 500;)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);

    assert_int_equal(broken, 0);
    assert_true(in_vdso > 0);
    stacks_close(own_stacks);
}

TEST(frames_that_no_longer_fit_are_cut)
{
    static struct walk walk = {WALK_DEPTH_LIMIT - 1, true};
    walk.frames[1].address = 7;
    const struct raw_frame added[] = {{.address = 1}, {.address = 2}, {.address = 3}};
    walk_splice(&walk, 0, 1, added, 2);
    assert_true(walk.whole && walk.count == WALK_DEPTH_LIMIT && walk.frames[2].address == 7);

    walk_splice(&walk, 0, 0, added + 2, 1);
    assert_true(!walk.whole && walk.count == WALK_DEPTH_LIMIT && walk.frames[3].address == 7);
    assert_ptr_equal(walk.frames[WALK_DEPTH_LIMIT - 1].text, &stack_cut_frame);
}

RUN_TESTS(cmocka_unit_test(frames_without_a_frame_pointer), cmocka_unit_test(frames_with_one),
          cmocka_unit_test(frames_of_unoptimized_code),
          cmocka_unit_test(frames_of_a_static_program),
          cmocka_unit_test(a_copy_gives_as_much_as_it_holds),
          cmocka_unit_test(a_process_that_has_gone_gives_a_marked_stack),
          cmocka_unit_test(a_running_thread_is_walked_from_any_instruction),
          cmocka_unit_test(frames_that_no_longer_fit_are_cut))
