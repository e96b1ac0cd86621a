/* The engine on a replaced clock, with conditions that count a fixed amount each nanosecond. */
#include "support/unit.h"

#include "meter/rotation.h"
#include "meter/wire.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    CPUS = 3,
    ENTRIES = 4,
    SHARED = 3,
};

struct steady {
    struct condition condition;
    int64_t per_ns;
    int64_t started_ns[CPUS];
    bool watched[CPUS];
    bool broken;
    int starts;
    int releases;
    struct turn latest;
};

static int64_t now_ns;
static int64_t usual_sway_ns;
static struct rotation rotation;
static struct table_line lines[ENTRIES];
static struct steady *steadies[ENTRIES];

static int64_t read_clock(void)
{
    return now_ns;
}

static int start(struct condition *condition, struct turn turn, struct error *error)
{
    struct steady *steady = (struct steady *)condition;
    steady->starts++;
    steady->latest = turn;
    if (steady->broken)
        return FAIL(error, EIO, "it is broken");
    assert_false(steady->watched[turn.cpu]);
    steady->watched[turn.cpu] = true;
    steady->started_ns[turn.cpu] = now_ns;
    return 0;
}

static struct meter_tally stop(struct condition *condition, struct turn turn)
{
    struct steady *steady = (struct steady *)condition;
    assert_true(steady->watched[turn.cpu]);
    steady->watched[turn.cpu] = false;
    int64_t elapsed_ns = now_ns - steady->started_ns[turn.cpu];
    return (struct meter_tally){elapsed_ns * steady->per_ns, elapsed_ns};
}

static void release(struct condition *condition, int cpu)
{
    assert_false(((struct steady *)condition)->watched[cpu]);
    ((struct steady *)condition)->releases++;
}

static bool is_carried(struct condition *condition, int cpu, int first_cpu)
{
    return !condition->shared || cpu == first_cpu;
}

static int set_up(void **state)
{
    static const struct condition_type type = {start, stop, release, is_carried};
    static const char *const names[] = {"a", "b", "c", "disk"};
    (void)state;
    now_ns = 12345;
    memset(&rotation, 0, sizeof(rotation));
    require(rotation_init(&rotation, CPUS, read_clock));
    usual_sway_ns = rotation.sway_ns;
    rotation.sway_ns = 0;
    for (int i = 0; i < ENTRIES; i++) {
        lines[i] = (struct table_line){.name = names[i]};
        require(steadies[i] = calloc(1, sizeof(struct steady)));
        *steadies[i] = (struct steady){{&type, i == SHARED}, i + 1};
        rotation_add(&rotation, &lines[i], &steadies[i]->condition);
    }
    for (int cpu = 0; cpu < CPUS; cpu++)
        rotation.cpus[cpu].exists = rotation.cpus[cpu].online = true;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rotation_free(&rotation);
    return 0;
}

static void enable(int cpu, int ticks, bool clear)
{
    rotation_enable(&rotation, cpu, (struct enabling){clear, ticks});
    rotation_assign_shared(&rotation);
}

static void run_for(int64_t seconds)
{
    for (int64_t i = 0; i < seconds * TICKS_PER_S; i++) {
        now_ns = rotation_tick_ns(&rotation, rotation_tick(&rotation) + 1);
        rotation_advance(&rotation);
    }
}

static void expect(int cpu, int entry, int64_t elapsed_s, int64_t span_s)
{
    struct meter_tally tally = rotation.cpus[cpu].totals[entry];
    assert_int_equal(tally.elapsed_ns, elapsed_s * NS_PER_S);
    assert_int_equal(tally.value, elapsed_s * NS_PER_S * (entry + 1));
    assert_int_equal(tally.span_ns, span_s * NS_PER_S);
}

TEST(each_cpu_goes_round_at_its_own_pace)
{
    enable(0, 60, false);
    enable(2, 120, false);
    run_for(12);
    for (int entry = 0; entry < SHARED; entry++) {
        expect(0, entry, 3, 12);
        expect(1, entry, 0, 0);
        expect(2, entry, 4, 12);
    }
    expect(0, SHARED, 3, 12);
    expect(2, SHARED, 0, 0);
}

TEST(short_turns_are_booked_together)
{
    steadies[0]->condition.bookable = steadies[1]->condition.bookable = true;
    enable(0, 3, false);
    assert_int_equal(rotation_advance(&rotation), 6);
    assert_int_equal(steadies[1]->latest.position, 1);
    assert_int_equal(steadies[1]->latest.from_ns, rotation_tick_ns(&rotation, 3));
    assert_int_equal(steadies[2]->starts, 0);
    enable(0, BOOKING_TICKS, true);
    assert_int_equal(rotation_advance(&rotation), BOOKING_TICKS);
    assert_int_equal(steadies[1]->starts, 1);
}

TEST(ticks_do_not_drift)
{
    enable(0, 1, false);
    run_for(100);
    assert_int_equal(now_ns - rotation.epoch_ns, 100 * NS_PER_S);
    assert_int_equal(steadies[1]->starts, 100 * TICKS_PER_S / ENTRIES);
}

TEST(a_job_that_runs_every_second_is_seen_by_each_entry_alike)
{
    int seen[15] = {0};
    rotation.sway_ns = usual_sway_ns;
    for (int second = 0; second < 360; second++) {
        now_ns = rotation.epoch_ns + second * NS_PER_S + 123 * NS_PER_MS;
        int64_t tick = rotation_tick(&rotation);
        assert_in_range(now_ns, rotation_tick_ns(&rotation, tick),
                        rotation_tick_ns(&rotation, tick + 1) - 1);
        seen[tick % 15]++;
    }
    for (int entry = 0; entry < 15; entry++)
        assert_in_range(seen[entry], 21, 28);
}

/* A total that moves in steps of 10 ms, watched for one tick in fifteen. */
TEST(no_entry_keeps_step_with_the_kernel)
{
    const int64_t step_ns = 10 * NS_PER_MS;
    rotation.sway_ns = usual_sway_ns;
    for (int entry = 0; entry < 15; entry++) {
        int64_t value = 0;
        int64_t elapsed_ns = 0;
        for (int64_t tick = entry; tick < 30 * TICKS_PER_S; tick += 15) {
            int64_t start_ns = rotation_tick_ns(&rotation, tick);
            now_ns = rotation_tick_ns(&rotation, tick + 1);
            assert_int_equal(rotation_tick(&rotation), tick + 1);
            assert_in_range(now_ns - start_ns, 16500000, 16800000);
            value += (now_ns / step_ns - start_ns / step_ns) * step_ns;
            elapsed_ns += now_ns - start_ns;
        }
        assert_in_range(value * 100 / elapsed_ns, 97, 102);
    }
}

TEST(a_late_turn_counts_for_its_real_length)
{
    enable(0, 1, false);
    now_ns += 7 * NS_PER_S;
    assert_int_equal(rotation_advance(&rotation), 7 * TICKS_PER_S + 1);
    expect(0, 0, 7, 7);
    expect(0, 1, 0, 7);
}

TEST(joined_entries_share_a_turn)
{
    lines[2].joined = true;
    enable(0, 60, false);
    run_for(1);
    assert_true(steadies[1]->watched[0] && steadies[2]->watched[0]);
    run_for(5);
    for (int entry = 0; entry < ENTRIES; entry++)
        expect(0, entry, 2, 6);
}

TEST(yielded_time_adds_nothing_and_the_others_go_on)
{
    enable(0, 3600, false);
    enable(1, 120, false);
    run_for(1);
    rotation_withhold(&rotation, 1, ENTRY_BIT(0));
    assert_false(steadies[0]->watched[1]);
    assert_int_equal(steadies[0]->releases, 1);
    run_for(8);
    expect(1, 0, 1, 9);
    expect(1, 1, 4, 9);
    rotation_withhold(&rotation, 1, ~UINT64_C(0));
    run_for(5);
    rotation_withhold(&rotation, 1, 0);
    run_for(6);
    expect(1, 0, 3, 20);
    expect(1, 2, 6, 20);
}

TEST(only_clear_zeroes_and_history_keeps_all)
{
    enable(0, 60, false);
    run_for(4);
    enable(0, 60, false);
    expect(0, 0, 1, 4);
    enable(0, 60, true);
    expect(0, 0, 0, 0);
    run_for(1);
    expect(0, 0, 1, 1);
    assert_int_equal(rotation.cpus[0].unsaved[0].elapsed_ns, 2 * NS_PER_S);
}

TEST(a_shared_entry_moves_when_its_cpu_goes)
{
    enable(0, 60, false);
    enable(1, 60, false);
    run_for(12);
    rotation_set_online(&rotation, 0, false);
    rotation_assign_shared(&rotation);
    run_for(12);
    rotation_set_online(&rotation, 0, true);
    rotation_assign_shared(&rotation);
    run_for(4);
    expect(0, SHARED, 4, 16);
    expect(1, SHARED, 3, 12);
}

TEST(a_failing_entry_is_skipped_reported_and_tried_again)
{
    steadies[1]->broken = true;
    enable(0, 1, false);
    run_for(30);
    assert_in_range(steadies[1]->starts, 2, 8);
    struct profile profile = {0};
    rotation_describe(&rotation, &profile);
    require(profile.warnings.count == 1);
    assert_string_equal(profile.warnings.items[0].text, "b is being skipped: it is broken");
    assert_false(known(meter_find(&profile, 0, "b")->value));
    assert_true(isnan(meter_read(meter_find(&profile, 0, "b")).level));
    profile_free(&profile);
    steadies[1]->broken = false;
    run_for(11);
    assert_true(rotation.cpus[0].totals[1].elapsed_ns > 0);
    assert_int_equal(rotation.cpus[0].failing, 0);
}

static void fetch(struct profile *profile)
{
    struct profile sent = {0};
    struct error error;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    rotation_describe(&rotation, &sent);
    wire_write_profile(&sent, stream);
    fclose(stream);
    assert_int_equal(wire_read_profile(text, profile, &error), 0);
    free(text);
    profile_free(&sent);
}

TEST(displays_read_rates_coverage_and_increments)
{
    lines[0].name = "cache-misses";
    lines[1].name = "cache-references";
    steadies[SHARED]->condition.scale = 64.0 / (1 << 20);
    steadies[SHARED]->condition.unit = "MiB";
    enable(0, 60, false);
    struct profile earlier = {0};
    struct profile later = {0};
    run_for(8);
    fetch(&earlier);
    const struct meter_entry *entry = meter_find(&earlier, 0, "disk");
    require(entry);
    assert_true(meter_read(entry).coverage == 0.25);
    assert_string_equal(meter_format_level(entry, meter_read(entry).level).text, "244k MiB/s");
    assert_true(meter_hit_ratio(&earlier, 0) == 0.5);
    steadies[0]->per_ns = 5;
    run_for(2);
    fetch(&later);
    meter_subtract(&later, &earlier);
    assert_true(meter_read(meter_find(&later, 0, "cache-misses")).level == 5e9);
    assert_false(known(meter_find(&later, 0, "c")->value));
    profile_free(&earlier);
    profile_free(&later);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(CASE(each_cpu_goes_round_at_its_own_pace), CASE(ticks_do_not_drift),
          CASE(short_turns_are_booked_together), CASE(no_entry_keeps_step_with_the_kernel),
          CASE(a_job_that_runs_every_second_is_seen_by_each_entry_alike),
          CASE(a_late_turn_counts_for_its_real_length), CASE(joined_entries_share_a_turn),
          CASE(yielded_time_adds_nothing_and_the_others_go_on),
          CASE(only_clear_zeroes_and_history_keeps_all),
          CASE(a_shared_entry_moves_when_its_cpu_goes),
          CASE(a_failing_entry_is_skipped_reported_and_tried_again),
          CASE(displays_read_rates_coverage_and_increments))
