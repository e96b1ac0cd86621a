#include "support/unit.h"

#include "instruments/gc/go/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line's writes, parted by bars. */
#define HEAD "gc |7| @|0.051|s |3|%: |0.02|+|1.1|+|0.01| ms clock, |0.04|+|0.1|/|0.5|/|0|+|0.02"
#define SIZES " ms cpu, |4|->|5|->|2| MB, |5| MB goal, |0| MB stacks, |0| MB globals, |2| P"
#define TAIL SIZES "|\n"
#define FORCED_TAIL SIZES "| (forced)|\n"
#define LINE                                                                                 \
    "gc 7 @0.051s 3%: 0.02+1.1+0.01 ms clock, 0.04+0.1/0.5/0+0.02 ms cpu, 4->5->2 MB, 5 MB " \
    "goal, 0 MB stacks, 0 MB globals, 2 P;"

static struct go_filter filter;
static char lines[4096];

static void note_line(void *context, const char *text)
{
    (void)context;
    size_t length = strlen(lines);
    snprintf(lines + length, sizeof(lines) - length, "%s;", text ? text : "lost");
}

static void feed(const char *writes)
{
    for (const char *at = writes; *at; at += *at == '|') {
        size_t size = strcspn(at, "|");
        go_filter_feed(&filter, at, size);
        at += size;
    }
}

static void begin(void)
{
    memset(&filter, 0, offsetof(struct go_filter, output));
    filter.on_line = note_line;
    *lines = '\0';
}

static void check(const char *writes, const char *output, const char *expected_lines)
{
    begin();
    feed(writes);
    go_filter_give_up(&filter);
    filter.output[go_filter_ready(&filter)] = '\0';
    assert_string_equal(filter.output, output);
    assert_string_equal(lines, expected_lines);
}

TEST(a_line_is_taken_out)
{
    check("before|" HEAD "|" TAIL "|after|\n", "beforeafter\n", LINE);
    check("GC forced\n|" HEAD "|" TAIL, "", "GC forced;" LINE);
}

TEST(other_output_may_come_between_any_two_pieces)
{
    static const char whole[] = HEAD "|" TAIL;
    for (const char *bar = whole; (bar = strchr(bar, '|')); bar++) {
        char writes[sizeof(whole) + 16];
        snprintf(writes, sizeof(writes), "%.*s|mine\n%s", (int)(bar - whole), whole, bar);
        check(writes, "mine\n", LINE);
    }
}

TEST(a_line_may_interrupt_another)
{
    check(HEAD "|" HEAD "|" TAIL "|" TAIL, "", LINE LINE);
    check("gc |" HEAD "|" TAIL "|x|7| @|0.1", "x", LINE "lost;");
}

/* Every point at which the first writer can lose its CPU, with the two then taking turns. */
TEST(tangled_lines_leave_nothing_behind)
{
    static const char whole[] = HEAD "|" TAIL;
    for (const char *start = whole; (start = strchr(start, '|')); start++) {
        begin();
        char writes[sizeof(whole)];
        snprintf(writes, sizeof(writes), "%.*s", (int)(start - whole), whole);
        feed(writes);
        const char *next[] = {whole, start + 1};
        for (int turn = 0; *next[0] || *next[1]; turn = !turn) {
            size_t size = strcspn(next[turn], "|");
            go_filter_feed(&filter, next[turn], size);
            next[turn] += size + (next[turn][size] == '|');
        }
        assert_int_equal(filter.open_count, 0);
        assert_int_equal(filter.output_size, 0);
        assert_ptr_equal(strchr(strchr(lines, ';') + 1, ';'), lines + strlen(lines) - 1);
    }
}

/* Up to four writers of three lines each, which lose their CPUs after long and short turns. */
TEST(any_interleaving_leaves_nothing_behind)
{
    static const char three[] = HEAD "|" TAIL "|" HEAD "|" FORCED_TAIL "|" HEAD "|" TAIL;
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        begin();
        const char *next[] = {three, three, three, three};
        int writers = 2 + round % 3;
        for (int left = writers; left;) {
            const char **at = &next[rand_r(&seed) % writers];
            for (int turn = 1 + rand_r(&seed) % (rand_r(&seed) % 2 ? 3 : 60); turn && **at;
                 turn--) {
                size_t size = strcspn(*at, "|");
                go_filter_feed(&filter, *at, size);
                *at += size + ((*at)[size] == '|');
                left -= !**at;
            }
        }

        filter.output[filter.output_size] = '\0';
        assert_string_equal(filter.output, "");
        int count = 0;
        for (const char *at = lines; (at = strchr(at, ';')); at++)
            count++;
        assert_int_equal(count, 3 * writers);
    }
}

TEST(a_program_may_exit_in_mid_line)
{
    check(HEAD "|" TAIL "|gc |8", "", LINE "lost;");
    check(HEAD "|" HEAD "|" TAIL "|next\n", "next\n", LINE "lost;");
}

TEST(doubtful_text_holds_back_what_follows_and_keeps_its_place)
{
    begin();
    feed("a|gc |b|12|c");
    assert_int_equal(go_filter_ready(&filter), 1);
    check("a|gc |b|12|c", "agc b12c", "");
    check("gc |1|\n|gc |2|\n", "gc 1\ngc 2\n", "");
}

RUN_TESTS(cmocka_unit_test(a_line_is_taken_out),
          cmocka_unit_test(other_output_may_come_between_any_two_pieces),
          cmocka_unit_test(a_line_may_interrupt_another),
          cmocka_unit_test(tangled_lines_leave_nothing_behind),
          cmocka_unit_test(any_interleaving_leaves_nothing_behind),
          cmocka_unit_test(a_program_may_exit_in_mid_line),
          cmocka_unit_test(doubtful_text_holds_back_what_follows_and_keeps_its_place))
