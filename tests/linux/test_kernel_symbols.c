#include "support/unit.h"

#include "linux/kernel_symbols.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int load(struct kernel_symbols *symbols, const char *text, struct error *error)
{
    char path[64];
    int file = memfd_create("kallsyms", 0);
    require(write(file, text, strlen(text)) == (ssize_t)strlen(text));
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    int result = kernel_symbols_load(symbols, path, error);
    close(file);
    return result;
}

TEST(addresses_get_the_plain_name_of_what_covers_them)
{
    struct kernel_symbols symbols = {0};
    struct error error;
    assert_int_equal(load(&symbols,
                          "ffffffffc0000000 t in_module\t[extra]\n"
                          "ffffffffc0000100 d module_lock\t[extra]\n"
                          "ffffffffc0000140 d last\t[extra]\n"
                          "ffffffff81000000 T first\n"
                          "ffffffff81000000 T __sched_text_start\n"
                          "ffffffff81000040 T __pfx_second\n"
                          "ffffffff81000050 t second.isra.0\n"
                          "ffffffff81000080 T __lock_text_end\n",
                          &error),
                     0);
    assert_string_equal(kernel_location_of(&symbols, 0xffffffff81000000, false).text, "first");
    assert_string_equal(kernel_location_of(&symbols, 0xffffffff81000040, true).text, "first+0x40");
    assert_string_equal(kernel_location_of(&symbols, 0xffffffff81000054, false).text, "second+0x4");
    assert_string_equal(kernel_location_of(&symbols, 0xffffffff81000090, false).text,
                        "0xffffffff81000090");
    assert_string_equal(kernel_location_of(&symbols, 0xffffffffc0000108, false).text,
                        "module_lock+0x8");
    assert_true(symbols.lock_code_end - symbols.lock_code_start == 0x80);
    kernel_symbols_free(&symbols);
}

TEST(hidden_addresses_are_a_failure_with_a_remedy)
{
    struct kernel_symbols symbols = {0};
    struct error error;
    assert_true(load(&symbols, "0000000000000000 T first\n", &error) < 0);
    assert_non_null(strstr(error.message, "kptr_restrict"));
    assert_string_equal(kernel_location_of(&symbols, 16, false).text, "0x10");
    kernel_symbols_free(&symbols);
}

RUN_TESTS(cmocka_unit_test(addresses_get_the_plain_name_of_what_covers_them),
          cmocka_unit_test(hidden_addresses_are_a_failure_with_a_remedy))
