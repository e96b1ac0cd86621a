#include "support/unit.h"

#include "instruments/gc/go/writers.h"

#include <stdio.h>

#define FIRST_NS NS_PER_S
#define SECOND_NS (FIRST_NS + 50 * NS_PER_MS)

static struct go_writers writers;

static void begin_two(void)
{
    ARRAY_FREE(&writers.all);
    writers = (struct go_writers){.log.descriptor = -1};
    go_writers_announce(&writers, &(struct go_announcement){"", FIRST_NS, 11, GO_OUR_TRACE});
    go_writers_announce(&writers, &(struct go_announcement){"", SECOND_NS, 12, GO_OUR_TRACE});
}

/* Whether a line is taken out whose age says that its process began at that instant. */
static bool is_ours(int number, int64_t born_ns)
{
    char line[128];
    snprintf(line, sizeof(line),
             "gc %d @1.000s 3%%: 0+0+0 ms clock, 0+0/0/0+0 ms cpu, 4->5->2 MB, 5 MB goal, 2 P",
             number);
    return go_writers_take_line(&writers, line, false, born_ns + NS_PER_S);
}

/* The first process loses a line and its next comes late, so that it seems to be the second's. */
TEST(a_line_stays_out_after_another_has_taken_its_place)
{
    for (int seen = 0; seen < 2; seen++) {
        begin_two();
        for (int number = 1; number <= 3; number++)
            assert_true(is_ours(number, FIRST_NS));
        assert_true(!seen || is_ours(1, SECOND_NS));
        for (int lost = 0; lost < 4; lost++)
            go_writers_take_line(&writers, NULL, false, 0);

        assert_true(is_ours(5, SECOND_NS));
        assert_true(is_ours(seen + 1, SECOND_NS));
    }
}

TEST(a_process_that_nobody_announced_keeps_its_lines)
{
    begin_two();
    assert_true(is_ours(1, FIRST_NS));
    assert_true(is_ours(1, SECOND_NS));
    assert_false(is_ours(1, 5 * NS_PER_S));
    assert_false(is_ours(2, 5 * NS_PER_S));
    assert_true(is_ours(2, FIRST_NS));
}

RUN_TESTS(cmocka_unit_test(a_line_stays_out_after_another_has_taken_its_place),
          cmocka_unit_test(a_process_that_nobody_announced_keeps_its_lines))
