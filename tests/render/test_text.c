#include "analysis/imbalance/imbalance.h"
#include "render/formats/diff.h"
#include "render/text/report.h"
#include "render/text/table.h"
#include "support/profiles.h"

static struct profile profile;
static char text[1 << 14];

static int forget(__attribute__((unused)) void **state)
{
    profile_free(&profile);
    profile = (struct profile){0};
    return 0;
}

static FILE *open_text(void)
{
    FILE *stream = fmemopen(text, sizeof(text), "w");
    require(stream);
    return stream;
}

static void report(struct view view)
{
    FILE *stream = open_text();
    profile_find_imbalance(&profile);
    assert_int_equal(render_text(&profile, &view, stream, &(struct error){0}), 0);
    fclose(stream);
}

static int count_lines(void)
{
    int lines = 0;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;
    return lines;
}

static void assert_says(const char *words, bool wanted)
{
    if ((strstr(text, words) != NULL) != wanted)
        fail_msg("\"%s\" should%s be in:\n%s", words, wanted ? "" : " not", text);
}

TEST(a_narrow_table_gives_up_its_expendable_columns)
{
    static const struct column columns[] = {
        {"name", COLUMN_TEXT}, {"calls", COLUMN_COUNT, .expendable = 1}, {"wall", COLUMN_DURATION}};
    struct table table = TABLE_OF(columns);
    table_add_row(&table, (struct cell[]){{"solve", .indent = 1}, {NULL, 1200}, {NULL, MS(5)}});
    for (int narrow = 0; narrow < 2; narrow++) {
        FILE *stream = open_text();
        table_print(&table, stream, &(struct style){.width = narrow ? 20 : 0});
        fclose(stream);
        assert_string_equal(text, narrow ? "name        wall\n  solve  5.00 ms\n"
                                         : "name     calls     wall\n  solve  1,200  5.00 ms\n");
    }
    table_free(&table);
}

TEST(a_sentence_stops_at_its_end)
{
    struct sentence line = {0};
    for (int i = 0; i < SENTENCE_BYTES; i++)
        say(&line, "%s", "word ");
    assert_int_equal(line.length, SENTENCE_BYTES - 1);
    assert_int_equal(strlen(line.text), line.length);
}

TEST(a_long_path_keeps_its_end)
{
    add_run(&profile, UNKNOWN, RUNNING(1));
    int64_t region = UNKNOWN;
    for (int i = 0; i < 6; i++)
        region = add_region(&profile, region, i == 5 ? "innermost" : "a_long_name", RUNNING(1));
    assert_string_equal(region_label(&profile, region).text,
                        "../a_long_name/a_long_name/innermost");
}

TEST(the_summary_fits_one_screen_and_the_report_has_the_rest)
{
    add_run(&profile, UNKNOWN, RUNNING(1000));
    for (int i = 0; i < 50; i++)
        add_region(&profile, UNKNOWN, profile_format(&profile, "part%d", i), RUNNING(i + 1));
    report((struct view){.one_screen = true});
    assert_in_range(count_lines(), 20, 23);
    assert_says("part49", true);
    assert_says("part0", false);

    report((struct view){0});
    assert_says("part0", true);
}

TEST(on_a_full_screen_what_the_bottlenecks_cannot_say_stays)
{
    add_run(&profile, UNKNOWN, TIME([STATE_RUN] = 300, [STATE_READY] = 700));
    profile.processes.items[0].time = breakdown_unknown();
    add_bottleneck(&profile, STATE_READY, "main", NULL, 700);
    add_bottleneck(&profile, STATE_RUN, "parse", NULL, 200);
    add_bottleneck(&profile, STATE_RUN, "hash", NULL, 100);
    add_collection(&profile, "auto", 0, 100);
    for (int i = 0; i < 9; i++)
        add_thread(&profile, profile_format(&profile, "pool-%c", 'a' + i), RUNNING(1));
    profile_warn(&profile, "something is amiss.");
    profile_warn(&profile, "so is something else.");
    profile_warn(&profile, "and a third thing.");

    report((struct view){.one_screen = true});
    assert_in_range(count_lines(), 20, 23);
    assert_says("collecting garbage in app", true);
    assert_says("overlaps", false);
}

TEST(a_bottleneck_is_not_repeated_in_the_summary)
{
    add_run(&profile, UNKNOWN, ASLEEP(400));
    int64_t fetch = add_region(&profile, UNKNOWN, "fetch", ASLEEP(400));
    report((struct view){.one_screen = true});
    assert_says("Largest loss\n   400 ms asleep in fetch, 100% of its time\n", true);

    add_bottleneck(&profile, STATE_SLEEP, "get", "read", 400)->region = fetch;
    report((struct view){.one_screen = true});
    assert_says("loss", false);
    report((struct view){0});
    assert_says("100% of its time (overlaps the bottlenecks)\n", true);
}

TEST(pauses_from_a_log_are_a_measurement)
{
    add_run(&profile, UNKNOWN, RUNNING(1000));
    profile.processes.items[0].time = breakdown_unknown();
    profile.threads.items[0].time.state_ns[STATE_GC] = UNKNOWN;
    report((struct view){0});
    assert_says("Not measured (n/a): gc.", true);

    add_collection(&profile, "auto", 0, 300);
    report((struct view){0});
    assert_says("Not measured", false);
    assert_says("300 ms collecting garbage in app: 1 collection, longest pause 300 ms", true);
}

TEST(each_thread_is_given_with_its_rank)
{
    for (int64_t rank = 4; rank < 6; rank++) {
        add_run(&profile, rank, RUNNING(100));
        add_region(&profile, UNKNOWN, rank == 4 ? "write" : "wait", RUNNING(100));
    }
    report((struct view){.each_thread = true});
    assert_says("thread  rank  tid", true);
    assert_says("app        5  101", true);
    assert_says("[app 101, rank 5]", true);
    assert_says("rank 4 took 100 ms, the mean 50.0 ms, and 1 rank never entered it", true);
}

TEST(a_difference_is_told_by_function_and_cause)
{
    struct comparison comparison = {{"a", "b"}, 10};
    for (int side = 0; side < SIDE_COUNT; side++) {
        int64_t synced_ms = side ? 1220 : 20;
        int64_t locked_ms = side ? 400 : 100;
        add_run(&profile, UNKNOWN,
                TIME([STATE_RUN] = 500, [STATE_LOCK] = locked_ms, [STATE_SLEEP] = synced_ms));
        add_bottleneck(&profile, STATE_RUN, "parse", NULL, side ? 200 : 500);
        add_bottleneck(&profile, STATE_RUN, "hash", NULL, side ? 300 : 0);
        add_bottleneck(&profile, STATE_LOCK, "push", NULL, locked_ms)->object = "queue";
        add_lock(&profile, EVENT_ADAPTIVE_BLOCK, "queue", "push", locked_ms);
        struct bottleneck *sync =
            add_bottleneck(&profile, STATE_SLEEP, "commit", "fdatasync", synced_ms);
        sync->cause = "disk";
        sync->object = "orders.wal";
        sync->region = add_region(&profile, UNKNOWN, "commit", ASLEEP(synced_ms));
        profile.regions.items[0].calls = side ? 4000 : 40;
        comparison_add_run(&comparison, side, &profile, "run.sjr");
        forget(NULL);
    }
    require(comparison_judge(&comparison));
    FILE *stream = open_text();
    assert_int_equal(render_diff_text(&comparison, &(struct view){0}, stream, &(struct error){0}),
                     0);
    fclose(stream);
    comparison_free(&comparison);

    assert_says("  +1.20 s: fdatasync of orders.wal in commit, 40 to 4,000 calls\n", true);
    assert_says("  +300 ms: waiting for queue in push, 10 waits as before\n", true);
    assert_says("  +300 ms: running in hash\n", true);
    assert_says("  -300 ms: running in parse\n", true);
    assert_says("the whole run +242%: time asleep rose by 1.20 s, mostly fdatasync of orders.wal",
                true);
    assert_says("FAILED: the whole run and 1 region are more than 10% slower.", true);
}

RUN_TESTS(cmocka_unit_test_teardown(a_narrow_table_gives_up_its_expendable_columns, forget),
          cmocka_unit_test_teardown(a_sentence_stops_at_its_end, forget),
          cmocka_unit_test_teardown(a_long_path_keeps_its_end, forget),
          cmocka_unit_test_teardown(the_summary_fits_one_screen_and_the_report_has_the_rest,
                                    forget),
          cmocka_unit_test_teardown(on_a_full_screen_what_the_bottlenecks_cannot_say_stays, forget),
          cmocka_unit_test_teardown(a_bottleneck_is_not_repeated_in_the_summary, forget),
          cmocka_unit_test_teardown(pauses_from_a_log_are_a_measurement, forget),
          cmocka_unit_test_teardown(each_thread_is_given_with_its_rank, forget),
          cmocka_unit_test_teardown(a_difference_is_told_by_function_and_cause, forget))
