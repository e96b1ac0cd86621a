#include "pmu/cpus.h"
#include "support/unit.h"

#include <string.h>

TEST(a_list_comes_back_in_its_shortest_form)
{
    static const char *const pairs[][2] = {
        {"0", "0"},         {"3,1,2", "1-3"},   {"0-3,8\n", "0-3,8"},
        {"63-64", "63-64"}, {"1-5,2-3", "1-5"}, {"0,8191", "0,8191"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct cpus cpus;
        assert_true(cpus_parse(pairs[i][0], &cpus));
        assert_string_equal(cpus_format(&cpus).text, pairs[i][1]);
    }
}

TEST(what_is_no_list_is_refused)
{
    static const char *const texts[] = {
        "", "a", "1,", "-1", "3-1", "1-", "1 2", "8192", "0-99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(cpus_parse(texts[i], &(struct cpus){0}));
}

TEST(sets_are_walked_and_intersected_across_words)
{
    struct cpus cpus;
    struct cpus other;
    require(cpus_parse("60-70,128,8191", &cpus) && cpus_parse("64,127-200,8191", &other));
    assert_int_equal(cpus_count(&cpus), 13);

    cpus_intersect(&cpus, &other);
    assert_int_equal(cpus_next(&cpus, -1), 64);
    assert_int_equal(cpus_next(&cpus, 64), 128);
    assert_int_equal(cpus_next(&cpus, 128), 8191);
    assert_int_equal(cpus_next(&cpus, 8191), -1);
}

TEST(a_list_too_long_to_print_says_so)
{
    struct cpus cpus = {0};
    for (int cpu = 0; cpu < CPU_LIMIT; cpu += 2)
        cpus_add(&cpus, cpu);

    struct cpus_text list = cpus_format(&cpus);
    assert_string_equal(list.text + strlen(list.text) - strlen(",..."), ",...");
}

RUN_TESTS(cmocka_unit_test(a_list_comes_back_in_its_shortest_form),
          cmocka_unit_test(what_is_no_list_is_refused),
          cmocka_unit_test(sets_are_walked_and_intersected_across_words),
          cmocka_unit_test(a_list_too_long_to_print_says_so))
