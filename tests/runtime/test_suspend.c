/* A call that spans a suspend, which is feigned by moving back all that the thread remembers. */
#include "support/unit.h"

#include "runtime/runtime.h"
#include "runtime/ticks.h"

#include <sojourn.h>

#include <unistd.h>

static void assert_suspend_is_left_out(const char *name, int64_t counted_ns)
{
    int64_t before_ns = clock_now_ns();
    sj_start(name);
    if (!ticks_are_counter) {
        print_message("the kernel does not keep time with the CPU's counter\n");
        skip();
    }

    int64_t ticks = (int64_t)((double)counted_ns / clock_counter_rate());
    local.self->record->last_edge -= ticks;
    local.self->tree.top->record->start -= ticks;
    local.self->ledger.suspended_ns -= 2 * NS_PER_S;
    usleep(5000);
    sj_stop(name);
    int64_t span_ns = clock_now_ns() - before_ns;

    struct sj_stats stats = {.size = sizeof(stats)};
    assert_int_equal(sj_query(name, SJ_THIS_THREAD, &stats), 0);
    assert_in_range(stats.wall_ns, 4 * NS_PER_MS, span_ns + NS_PER_MS);
}

TEST(the_counter_runs_on)
{
    assert_suspend_is_left_out("runs on", 2 * NS_PER_S);
}

TEST(the_counter_starts_again)
{
    assert_suspend_is_left_out("starts again", -100 * NS_PER_S);
}

RUN_TESTS(cmocka_unit_test(the_counter_runs_on), cmocka_unit_test(the_counter_starts_again))
