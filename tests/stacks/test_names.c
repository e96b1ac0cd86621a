#include "stacks/names.h"

#include "support/unit.h"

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

RUN_TESTS(cmocka_unit_test(symbols_are_written_as_in_the_source),
          cmocka_unit_test(a_long_name_is_cut),
          cmocka_unit_test(wrappers_are_told_from_their_users))
