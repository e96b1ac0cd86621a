/* sj_gc_* and the ledger's gc state, on a replaced clock and kernel. */
#include "support/unit.h"

#include "fake_kernel.h"
#include "runtime/runtime.h"

#include <sojourn.h>

#include <errno.h>
#include <string.h>

static char printed[1024];

static void collect(sj_gc *gc, int64_t run_ns, int64_t ready_ns, int64_t sleep_ns)
{
    assert_int_equal(sj_gc_begin(gc, "auto", 0), 0);
    pass(run_ns, ready_ns, sleep_ns);
    assert_int_equal(sj_gc_end(gc, NULL), 0);
}

static void assert_parts(const char *name, int64_t run_ns, int64_t gc_ns, int64_t ready_ns,
                         int64_t sleep_ns)
{
    struct sj_stats stats = {.size = sizeof(stats)};
    assert_int_equal(sj_query(name, SJ_THIS_THREAD, &stats), 0);
    assert_int_equal(stats.run_ns, run_ns);
    assert_int_equal(stats.gc_ns, gc_ns);
    assert_int_equal(stats.ready_ns, ready_ns);
    assert_int_equal(stats.sleep_ns, sleep_ns);
}

static void keep_line(const char *line, void *context)
{
    size_t length = strlen(context);
    snprintf((char *)context + length, sizeof(printed) - length, "%s|", line);
    errno = EIO;
}

TEST(a_pause_is_gc_whatever_the_thread_does_in_it)
{
    sj_gc *gc = sj_gc_create("toy");
    sj_start("outer");
    pass(1 * MS, 0, 2 * MS);
    sj_start("inner");
    collect(gc, 3 * MS, 4 * MS, 5 * MS);
    pass(6 * MS, 7 * MS, 0);
    sj_stop("inner");
    sj_stop("outer");
    assert_parts("inner", 6 * MS, 12 * MS, 7 * MS, 0);
    assert_parts("outer", 7 * MS, 12 * MS, 7 * MS, 2 * MS);
    assert_int_equal(sj_gc_time_ns(gc), 12 * MS);
    sj_gc_destroy(gc);
}

TEST(work_between_pauses_is_no_pause)
{
    sj_gc *gc = sj_gc_create("toy");
    sj_start("steps");
    sj_gc_begin(gc, "auto", 0);
    pass(1 * MS, 0, 0);
    sj_gc_yield(gc);
    pass(10 * MS, 0, 0);
    sj_gc_resume(gc);
    pass(2 * MS, 0, 0);
    sj_gc_end(gc, NULL);
    sj_stop("steps");
    assert_parts("steps", 10 * MS, 3 * MS, 0, 0);
    assert_int_equal(sj_gc_time_ns(gc), 3 * MS);
    sj_gc_destroy(gc);
}

TEST(regions_and_collectors_inside_a_pause_count_once)
{
    sj_gc *gc = sj_gc_create("toy");
    sj_gc *other = sj_gc_create("other");
    sj_start("around");
    sj_gc_begin(gc, "auto", 0);
    pass(1 * MS, 0, 0);
    sj_start("mark");
    pass(2 * MS, 0, 3 * MS);
    sj_stop("mark");
    collect(other, 4 * MS, 0, 0);
    sj_gc_end(gc, NULL);
    sj_stop("around");
    assert_parts("mark", 0, 5 * MS, 0, 0);
    assert_parts("around", 0, 10 * MS, 0, 0);
    assert_int_equal(sj_gc_time_ns(other), 4 * MS);
    sj_gc_destroy(gc);
    sj_gc_destroy(other);
}

TEST(a_lock_wait_inside_a_pause_is_gc)
{
    sj_gc *gc = sj_gc_create("toy");
    sj_start("locked");
    sj_gc_begin(gc, "auto", 0);
    pass(0, 0, 5 * MS);
    ledger_claim(local.self, STATE_LOCK, 0, 5 * MS, 0);
    sj_gc_end(gc, NULL);
    pass(0, 0, 1 * MS);
    sj_stop("locked");
    assert_parts("locked", 0, 5 * MS, 0, 1 * MS);
    assert_int_equal(local.self->record->claims.state_ns[STATE_LOCK], 0);
    sj_gc_destroy(gc);
}

TEST(quick_pauses_seldom_read_the_cpu_clock)
{
    sj_gc *gc = sj_gc_create("toy");
    sj_start("quick");
    cpu_readings = 0;
    for (int i = 0; i < 1000; i++) {
        pass(30 * US, 0, 0);
        collect(gc, 10 * US, i == 500 ? 4 * MS : 0, 0);
    }
    assert_in_range(cpu_readings, 1, 100);
    sj_stop("quick");
    assert_parts("quick", 30 * MS, 14 * MS, 0, 0);
    sj_gc_destroy(gc);
}

TEST(the_trace_follows_its_level_and_form)
{
    sj_gc *gc = sj_gc_create("toy");
    struct sj_gc_figures figures = {sizeof(figures), SJ_NOT_MEASURED, 239006 * 8, 121442 * 8, 0,
                                    79 * 8,          7 * 8,           2008 * 8,   33 * 8};
    sj_gc_set_output(gc, keep_line, printed);
    assert_int_equal(sj_gc_used_bytes(gc), SJ_NOT_MEASURED);
    collect(gc, 1 * MS, 0, 0);
    assert_string_equal(printed, "");

    assert_int_equal(sj_gc_set_level(gc, 2), 0);
    sj_gc_set_classic(gc, 1);
    pass(5 * MS, 0, 0);
    sj_gc_begin(gc, "auto", SJ_GC_COPYING);
    pass(990 * MS, 0, 500 * MS);
    errno = EDOM;
    sj_gc_end(gc, &figures);
    assert_int_equal(errno, EDOM);
    assert_string_equal(
        printed, ";;; GC-auto(C) TIME: 0.99, MEM: used 239006 + free 121442 + stack 0 = 360448|"
                 ";;;            CALLSTACK: 79|"
                 ";;;            PROLOG: trail 7 + free 2008 + contn 33 = 2048|");
    assert_int_equal(sj_gc_used_bytes(gc), 239006 * 8);

    *printed = '\0';
    sj_gc_set_level(gc, 1);
    sj_gc_set_classic(gc, 0);
    sj_gc_begin(gc, "Nursery full", 0);
    pass(1840 * US, 0, 0);
    sj_gc_end(gc, NULL);
    assert_string_equal(printed,
                        ";;; GC-misc(N) TIME: 1.84 ms, MEM: used ? + free ? + stack ? = ?|");
    sj_gc_destroy(gc);
}

TEST(calls_out_of_turn_are_refused)
{
    sj_gc *gc = sj_gc_create("toy");
    assert_null(sj_gc_create(""));
    assert_int_equal(sj_gc_begin(NULL, "auto", 0), -EINVAL);
    assert_int_equal(sj_gc_begin(gc, NULL, 0), -EINVAL);
    assert_int_equal(sj_gc_begin(gc, "auto", 64), -EINVAL);
    assert_int_equal(sj_gc_end(gc, NULL), -EINVAL);
    assert_int_equal(sj_gc_resume(gc), -EINVAL);
    assert_int_equal(sj_gc_world_stopped(gc), -EINVAL);
    assert_int_equal(sj_gc_set_level(gc, 3), -EINVAL);
    assert_int_equal(sj_gc_begin(gc, "auto", 0), 0);
    assert_int_equal(sj_gc_begin(gc, "auto", 0), -EALREADY);
    assert_int_equal(sj_gc_end(gc, &(struct sj_gc_figures){0}), -EINVAL);
    assert_int_equal(sj_gc_world_stopped(gc), 0);
    assert_int_equal(sj_gc_end(gc, NULL), -EINVAL);
    sj_gc_destroy(gc);
    assert_int_equal(local.self->gc.depth, 0);
}

RUN_TESTS(cmocka_unit_test(a_pause_is_gc_whatever_the_thread_does_in_it),
          cmocka_unit_test(work_between_pauses_is_no_pause),
          cmocka_unit_test(regions_and_collectors_inside_a_pause_count_once),
          cmocka_unit_test(a_lock_wait_inside_a_pause_is_gc),
          cmocka_unit_test(quick_pauses_seldom_read_the_cpu_clock),
          cmocka_unit_test(the_trace_follows_its_level_and_form),
          cmocka_unit_test(calls_out_of_turn_are_refused))
