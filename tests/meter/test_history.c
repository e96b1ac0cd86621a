/* Weeks of history, written with made-up times. */
#include "support/unit.h"

#include "meter/history/history.h"

#include <errno.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define START_MS INT64_C(1767225600000)
#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define MB INT64_C(1000000)

enum {
    CPU_LIMIT = 64,
    ENTRIES = 2,
};

static const struct history_entry entries[ENTRIES] = {
    {"faults", METER_EVENT, "counter page-faults"},
    {"reads", METER_EVENT, "counter imc/read/", true, 0.5, "MiB"},
};
static const char *const endings[] = {"", "-wal", "-shm"};
static char folder[PATH_MAX];
static char path[PATH_MAX + 16];
static struct error error;
static int64_t now_ms;

static const char *path_with(const char *ending)
{
    static char whole[sizeof(path) + 8];
    snprintf(whole, sizeof(whole), "%s%s", path, ending);
    return whole;
}

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof(folder), "/dev/shm/sojourn-history?-XXXXXX");
    require(mkdtemp(folder));
    snprintf(path, sizeof(path), "%s/history.db", folder);
    now_ms = START_MS;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        unlink(path_with(endings[i]));
    return rmdir(folder);
}

static int64_t bytes_on_disk(void)
{
    int64_t bytes = 0;
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        bytes += stat(path_with(endings[i]), &status) == 0 ? status.st_size : 0;
    return bytes;
}

static struct history *open_with(int64_t limit_bytes)
{
    struct history *history;
    require(history_open(&history, path, limit_bytes, entries, ENTRIES, &error) == 0);
    return history;
}

/* CPU n has n + 1 faults each millisecond that it is watched, which is half the time. */
static int append(struct history *history, int cpus, int64_t length_ms)
{
    int ticks[CPU_LIMIT];
    struct meter_tally tallies[CPU_LIMIT * ENTRIES] = {0};
    int64_t span_ns = length_ms * NS_PER_MS;
    for (int cpu = 0; cpu < cpus; cpu++) {
        ticks[cpu] = 5;
        tallies[cpu * ENTRIES] =
            (struct meter_tally){length_ms / 2 * (cpu + 1), span_ns / 2, span_ns};
    }
    tallies[1] = (struct meter_tally){length_ms, span_ns / 2, span_ns};
    now_ms += length_ms;
    return history_append(
        history, &(struct history_batch){now_ms - length_ms, now_ms, cpus, ticks, tallies}, &error);
}

static void fill(struct history *history, int cpus, int64_t length_ms, int64_t total_ms)
{
    for (int64_t i = 0; i < total_ms / length_ms; i++)
        assert_int_equal(append(history, cpus, length_ms), 0);
}

static struct profile *read_window(int64_t since_ms, int64_t until_ms, int64_t step_ms)
{
    static struct profile profile;
    profile_free(&profile);
    require(history_read(path, (struct history_window){since_ms, until_ms, step_ms}, &profile,
                         &error) == 0);
    assert_int_equal(profile_validate(&profile, &error), 0);
    return &profile;
}

static int64_t covered_ms(int64_t time_ms)
{
    const struct profile *profile = read_window(time_ms, time_ms + 1, HISTORY_NO_STEPS);
    return profile->runs.count ? profile->runs.items[0].elapsed_ns / NS_PER_MS : 0;
}

TEST(a_window_adds_up_the_samples_that_overlap_it)
{
    struct history *history = open_with(10 * MB);
    fill(history, 2, 10000, 10 * MINUTE_MS);
    struct profile *profile = read_window(START_MS + 65000, START_MS + 180000, MINUTE_MS);
    require(profile->runs.count == 1 && profile->meter.count == 2);
    assert_int_equal(profile->runs.items[0].started_unix_ns, (START_MS + 60000) * NS_PER_MS);
    assert_int_equal(profile->meter.items[1].ticks, 5);
    assert_int_equal(meter_find(profile, 1, "faults")->value, 120000);
    assert_int_equal(meter_find(profile, 1, "faults")->span_ns, 120 * NS_PER_S);
    assert_true(meter_read(meter_find(profile, 0, "reads")).level == 1000);
    assert_null(meter_find(profile, 1, "reads"));
    require(profile->meter_steps.count == 6);
    assert_int_equal(profile->meter_steps.items[5].start_ns, 60 * NS_PER_S);
    assert_int_equal(profile->meter_steps.items[5].value, 60000);
    assert_int_equal(read_window(now_ms, INT64_MAX, HISTORY_ANY_STEP)->meter.count, 0);
    history_close(history);
}

TEST(thinning_keeps_every_count)
{
    struct history *history = open_with(100 * MB);
    fill(history, 2, 10000, HOUR_MS);
    fill(history, 2, 30 * MINUTE_MS, 13 * DAY_MS);
    int64_t middle_ms = now_ms;
    fill(history, 2, 10000, HOUR_MS);
    fill(history, 2, 30 * MINUTE_MS, 2 * DAY_MS);
    fill(history, 2, 10000, HOUR_MS);
    assert_int_equal(covered_ms(START_MS), HOUR_MS);
    assert_int_equal(covered_ms(middle_ms), 2 * MINUTE_MS);
    assert_int_equal(covered_ms(now_ms - 1), 10000);
    struct profile *profile = read_window(0, INT64_MAX, HISTORY_ANY_STEP);
    assert_int_equal(meter_find(profile, 1, "faults")->value, now_ms - START_MS);
    FOR_EACH(step, &profile->meter_steps)
        assert_int_equal(step->elapsed_ns * 2, step->end_ns - step->start_ns);
    history_close(history);
}

TEST(the_size_is_capped_and_the_oldest_goes_first)
{
    struct history *history = open_with(MB);
    for (int hour = 0; hour < 400; hour++) {
        assert_int_equal(append(history, CPU_LIMIT, HOUR_MS), 0);
        assert_in_range(bytes_on_disk(), 0, MB);
    }
    assert_int_equal(covered_ms(START_MS), 0);
    assert_int_equal(covered_ms(now_ms - 100 * HOUR_MS), HOUR_MS);
    history_close(history);
}

TEST(a_lower_cap_shrinks_the_file)
{
    struct history *history = open_with(100 * MB);
    fill(history, CPU_LIMIT, 10000, 2 * HOUR_MS);
    history_close(history);
    assert_true(bytes_on_disk() > 2 * MB);
    history = open_with(MB);
    fill(history, 1, 10000, HOUR_MS / 2);
    assert_in_range(bytes_on_disk(), 0, MB);
    history_close(history);
}

TEST(a_changed_table_keeps_the_old_entries_apart)
{
    struct history *history = open_with(MB);
    fill(history, 1, 10000, MINUTE_MS);
    history_close(history);
    const struct history_entry changed[] = {entries[0], {"busy", METER_DURATION, "disk sda"}};
    require(history_open(&history, path, MB, changed, ENTRIES, &error) == 0);
    fill(history, 1, 10000, MINUTE_MS);
    history_close(history);
    struct profile *profile = read_window(0, INT64_MAX, HISTORY_NO_STEPS);
    assert_int_equal(profile->meter_entries.count, 3);
    assert_int_equal(meter_find(profile, 0, "faults")->span_ns, 120 * NS_PER_S);
    assert_int_equal(meter_find(profile, 0, "busy")->span_ns, 60 * NS_PER_S);
}

TEST(a_reader_that_never_ends_cannot_fill_the_disk)
{
    struct history *history = open_with(MB);
    sqlite3 *reader;
    require(sqlite3_open_v2(path, &reader, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK);
    require(sqlite3_exec(reader, "BEGIN; SELECT * FROM samples", NULL, NULL, NULL) == SQLITE_OK);
    int result = 0;
    for (int i = 0; i < 1000 && result == 0; i++)
        result = append(history, 1, 10000);
    assert_int_equal(result, -EIO);
    assert_in_range(bytes_on_disk(), 0, MB);
    sqlite3_close(reader);
    assert_int_equal(append(history, 1, 10000), 0);
    history_close(history);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(CASE(a_window_adds_up_the_samples_that_overlap_it), CASE(thinning_keeps_every_count),
          CASE(the_size_is_capped_and_the_oldest_goes_first), CASE(a_lower_cap_shrinks_the_file),
          CASE(a_changed_table_keeps_the_old_entries_apart),
          CASE(a_reader_that_never_ends_cannot_fill_the_disk))
