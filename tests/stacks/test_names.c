#include "stacks/names.h"

#include "base/text.h"
#include "support/unit.h"

#include <string.h>

TEST(symbols_are_written_as_in_the_source)
{
    static const char *const pairs[][2] = {
        {"evict", "evict"},
        {"evict.part.0.cold", "evict"},
        {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
        {".gomp_critical_user_sum", ".gomp_critical_user_sum"},
        {"_ZNSt10lock_guardISt5mutexEC2ERS0_", "std::lock_guard::lock_guard"},
        {"_ZN4shop3payIiEEvT_", "shop::pay"},
        {"_ZNK4shop4Till5totalEv", "shop::Till::total"},
        {"_ZN12_GLOBAL__N_14workEv", "work"},
        {"_ZZ4mainENKUlvE_clEv", "main::{lambda#1}::operator()"},
        {"_ZN4shopltERKNS_4CoinES2_", "shop::operator<"},
        {"_ZZ3getvE5mutex", "get::mutex"},
        {"__invoke_impl<void, main()::<lambda()> >", "__invoke_impl"},
        {"operator<<", "operator<<"},
        {"_Z9cut", "_Z9cut"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        char name[64];
        name_from_symbol(pairs[i][0], true, name, sizeof(name));
        assert_string_equal(name, pairs[i][1]);
    }
}

static const char *full_name(const char *symbol)
{
    static char name[256];
    name_from_symbol(symbol, false, name, sizeof(name));
    return name;
}

TEST(instances_and_overloads_are_kept_apart)
{
    static const char *const pairs[][2] = {
        {"evict.part.0.cold", "evict"},
        {"_ZN4shop3payIiEEvT_", "shop::pay<int>(int)"},
        {"_ZN4shop3payIfEEvT_.constprop.0", "shop::pay<float>(float)"},
        {"_ZN4shop4Till5totalEv", "shop::Till::total"},
        {"_ZNK4shop4Till5totalEv", "shop::Till::total() const"},
        {"_ZN12_GLOBAL__N_14workEl", "work(long)"},
        {"_ZN4shopltERKNS_4CoinES2_", "shop::operator<(shop::Coin const&, shop::Coin const&)"},
        {"_ZN4shop4TillixEi", "shop::Till::operator[](int)"},
        {"_Z4joinB5cxx11RKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE",
         "join(std::vector<std::string> const&)"},
        {"_ZN46_$LT$waits..Input$u20$as$u20$waits..Source$GT$4fill17h0123456789abcdefE.llvm.12",
         "<waits::Input as waits::Source>::fill"},
        {"_RNvXCs1_5waitsNtB2_5InputNtB2_6Source4fill", "<waits::Input as waits::Source>::fill"},
        {"_Rubbish", "_Rubbish"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_string_equal(full_name(pairs[i][0]), pairs[i][1]);
}

TEST(long_names_are_short_and_still_differ)
{
#define NESTED(leaf) "_Z4sortI1AIS0_IS0_IS0_I" leaf "EEEE4PairIS4_S4_ES5_IS6_S6_ES5_IS7_S7_EEvv"
    char one[256];
    text_copy(one, sizeof(one), full_name(NESTED("i")));
    assert_in_range(strlen(one), 20, 128);
    assert_memory_equal(one, "sort<A<", strlen("sort<A<"));
    assert_string_not_equal(one, full_name(NESTED("l")));
}

TEST(a_long_name_is_cut)
{
    char name[8];
    name_from_symbol("_ZNK4shop4Till5totalEv", true, name, sizeof(name));
    assert_string_equal(name, "shop::T");
}

TEST(wrappers_are_told_from_their_users)
{
    static const char *const wrappers[] = {
        "std::mutex::lock",
        "__gthread_mutex_lock",
        "std::unique_lock::unique_lock",
        "std::lock_guard::~lock_guard",
        "rocksdb::port::Mutex::Lock",
        "rocksdb::MutexLock::MutexLock",
        "uv_mutex_lock",
        "spin_lock",
    };
    static const char *const users[] = {
        "hold_lock",
        "Block::Block",
        "Clock::Clock",
        "Cache::GetLock",
        "block",
        "main",
        "std::thread::_State_impl::_M_run",
    };
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        assert_true(name_is_lock_wrapper(wrappers[i]));
    for (size_t i = 0; i < COUNT_OF(users); i++)
        assert_false(name_is_lock_wrapper(users[i]));
}

TEST(strings_of_runtimes_become_utf8)
{
    static const struct {
        const void *units;
        size_t count, width, room;
        const char *name;
    } cases[] = {
        {"gr\xf6\xdf", 4, 1, 32, "größ"},
        {u"計算😀", 4, 2, 32, "計算😀"},
        {U"a😀", 2, 4, 32, "a😀"},
        {u"a\xdcffz", 3, 2, 32, "a\xffz"},
        {U"😀\xdc80z", 3, 4, 32, "😀\x80z"},
        {u"a\xd800z\xd800", 4, 2, 32, "az"},
        {u"計算", 2, 2, 6, "計"},
        {u"a\xdcff", 2, 2, 2, "a"},
        {u"", 0, 2, 32, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char name[32];
        name_from_units(cases[i].units, cases[i].count, cases[i].width, name, cases[i].room);
        assert_string_equal(name, cases[i].name);
    }
}

RUN_TESTS(cmocka_unit_test(strings_of_runtimes_become_utf8),
          cmocka_unit_test(symbols_are_written_as_in_the_source),
          cmocka_unit_test(instances_and_overloads_are_kept_apart),
          cmocka_unit_test(long_names_are_short_and_still_differ),
          cmocka_unit_test(a_long_name_is_cut),
          cmocka_unit_test(wrappers_are_told_from_their_users))
