#include "runtime/stacks/unwind.h"

#include "support/unit.h"

#include <alloca.h>
#include <execinfo.h>

enum {
    LIMIT = 64
};

static size_t agreed;

/* libgcc's unwinder is the judge. A sanitizer's wrapper for it adds a frame of its own. */
static NEVER_INLINE int compare_stacks(const void *left, const void *right)
{
    uint64_t ours[LIMIT];
    void *theirs[LIMIT + 2];
    size_t count = unwind(CALLER_FRAME(), ours, LIMIT);
    size_t their_count = backtrace(theirs, LIMIT + 2);
    size_t skipped = (uintptr_t)theirs[1] == ours[0] ? 1 : 2;
    assert_int_equal(count, their_count - skipped);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(ours[i], (uintptr_t)theirs[i + skipped]);
    agreed = count;
    return *(const char *)left - *(const char *)right;
}

static NEVER_INLINE void descend(int depth)
{
    char *bytes = alloca(2 + 40 * depth);
    bytes[0] = bytes[1] = 1;
    if (depth)
        descend(depth - 1);
    else
        qsort(bytes, 2, 1, compare_stacks);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

TEST(stacks_agree_with_libgcc_through_libc_and_frames_of_any_size)
{
    for (int depth = 0; depth < 10; depth++) {
        descend(depth);
        assert_true(agreed > (size_t)depth + 4);
        if (depth % 2)
            unwind_forget();
    }
}

TEST(an_address_in_no_file_ends_the_stack)
{
    uint64_t frames[LIMIT];
    struct call_frame frame = CALLER_FRAME();
    frame.pc = (uintptr_t)frames;
    assert_int_equal(unwind(frame, frames, LIMIT), 1);
}

RUN_TESTS(cmocka_unit_test(stacks_agree_with_libgcc_through_libc_and_frames_of_any_size),
          cmocka_unit_test(an_address_in_no_file_ends_the_stack))
