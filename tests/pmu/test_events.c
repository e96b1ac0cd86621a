/* Names to attributes, on a made-up machine: a core PMU, and a memory controller in each socket. */
#include "pmu/open.h"
#include "support/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PMUS "bus/event_source/devices/"

static char root[] = "/tmp/sojourn-test-XXXXXX";

static const char *const files[][2] = {
    {"devices/system/cpu/online", "0-3"},
    {PMUS "cpu/type", "4"},
    {PMUS "cpu/format/event", "config:0-7,32-35"},
    {PMUS "cpu/format/umask", "config:8-15"},
    {PMUS "cpu/format/edge", "config:18"},
    {PMUS "cpu/format/ldlat", "config1:0-15"},
    {PMUS "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {PMUS "uncore_imc_0/type", "20"},
    {PMUS "uncore_imc_0/cpumask", "0,2"},
    {PMUS "uncore_imc_0/format/event", "config:0-7"},
    {PMUS "uncore_imc_0/events/reads", "event=4"},
    {PMUS "uncore_imc_0/events/reads.scale", "0.25"},
    {PMUS "uncore_imc_0/events/reads.unit", "MiB"},
    {PMUS "uncore_imc_1/type", "21"},
    {PMUS "uncore_imc_1/cpumask", "0,2"},
    {PMUS "uncore_imc_1/format/event", "config:0-7"},
    {PMUS "uncore_imc_1/events/reads", "event=4"},
};

__attribute__((constructor)) static void make_machine(void)
{
    if (!mkdtemp(root))
        abort();
    setenv("SOJOURN_SYSFS", root, 1);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/%s", root, files[i][0]);
        for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }

        FILE *file = fopen(path, "w");
        if (!file)
            abort();
        fprintf(file, "%s\n", files[i][1]);
        fclose(file);
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

__attribute__((destructor)) static void remove_machine(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct event_list parse(const char *text, size_t count)
{
    struct event_list list = {0};
    struct error error;
    if (event_list_add(&list, text, &error) < 0)
        fail_msg("%s", error.message);
    require(list.count == count && list.items);
    return list;
}

TEST(terms_fill_the_bits_that_their_formats_name)
{
    struct event_list list =
        parse("cpu/event=0x3c2,umask=0x41,edge/,cpu/mem-loads,ldlat=30/,r1a8", 3);
    assert_int_equal(list.items[0].attributes.config, 0x3000441c2);
    assert_int_equal(list.items[1].attributes.config, 0x1cd);
    assert_int_equal(list.items[1].attributes.config1, 30);
    assert_int_equal(list.items[2].attributes.type, PERF_TYPE_RAW);
    assert_int_equal(list.items[2].attributes.config, 0x1a8);
    ARRAY_FREE(&list);
}

TEST(a_group_gives_its_modifiers_to_its_members_only)
{
    struct event_list list = parse("{cycles,instructions}:u, page-faults:k,task-clock", 4);
    const struct pmu_event *events = list.items;
    assert_true(events[0].group && events[0].group == events[1].group);
    assert_int_equal(events[2].group, 0);
    assert_true(event_is(&events[1], PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS));
    assert_true(events[1].attributes.exclude_kernel && !events[1].attributes.exclude_user);
    assert_true(!events[2].attributes.exclude_kernel && events[2].attributes.exclude_user);
    assert_true(event_is_clock(&events[3]) && !events[3].modes_given);
    ARRAY_FREE(&list);
}

TEST(a_shared_event_has_an_instance_on_each_pmu_and_follows_no_task)
{
    struct event_list list = parse("imc/reads/", 2);
    const struct pmu_event *events = list.items;
    assert_int_equal(events[0].attributes.type, 20);
    assert_int_equal(events[1].attributes.type, 21);
    assert_int_equal(events[0].index, events[1].index);
    assert_true(events[0].scale == 0.25);
    assert_string_equal(events[0].unit, "MiB");
    assert_true(event_check_for_tasks(&events[0], &(struct error){0}) < 0);

    struct cpus wanted;
    struct cpus opened;
    require(cpus_parse("2-3", &wanted));
    event_cpus(&events[0], &wanted, &opened);
    assert_string_equal(cpus_format(&opened).text, "2");
    ARRAY_FREE(&list);
}

TEST(a_mistake_is_named)
{
    static const char *const mistakes[][2] = {
        {"cycels", "did you mean 'cycles'"}, {"cpu/umaks=1/", "did you mean 'umask'"},
        {"cpu/umask=0x100/", "umask"},       {"cpu/event=x/", "takes a number"},
        {"cpu/event=1", "closing '/'"},      {"{cycles,{faults}}", "do not nest"},
        {"cycles,", "expected an event"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct event_list list = {0};
        struct error error = {""};
        assert_true(event_list_add(&list, mistakes[i][0], &error) < 0);
        if (!strstr(error.message, mistakes[i][1]))
            fail_msg("%s: %s", mistakes[i][0], error.message);
        ARRAY_FREE(&list);
    }
}

TEST(a_count_is_scaled_by_its_time_on_the_pmu)
{
    assert_int_equal(event_reading_scaled((struct event_reading){100, 50, 50}), 100);
    assert_int_equal(event_reading_scaled((struct event_reading){100, 50, 20}), 250);
    assert_int_equal(event_reading_scaled((struct event_reading){0, 50, 0}), UNKNOWN);

    int64_t large = INT64_C(1) << 60;
    assert_int_equal(event_reading_scaled((struct event_reading){large, 2 * NS_PER_S, NS_PER_S}),
                     2 * large);
    assert_int_equal(event_reading_scaled((struct event_reading){large, NS_PER_S, 1}), INT64_MAX);
}

RUN_TESTS(cmocka_unit_test(terms_fill_the_bits_that_their_formats_name),
          cmocka_unit_test(a_group_gives_its_modifiers_to_its_members_only),
          cmocka_unit_test(a_shared_event_has_an_instance_on_each_pmu_and_follows_no_task),
          cmocka_unit_test(a_mistake_is_named),
          cmocka_unit_test(a_count_is_scaled_by_its_time_on_the_pmu))
