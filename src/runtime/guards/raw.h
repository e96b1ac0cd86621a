/* A system call without libc: it takes no stack, leaves errno alone, and passes interposers by. */
#pragma once

#include "base/macros.h"

#include <sys/syscall.h>

/* These give a negative errno on failure. */
static ALWAYS_INLINE long raw_full_call(long number, long first, long second, long third,
                                        long fourth, long fifth, long sixth)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = fifth;
    register long r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    register long x4 __asm__("x4") = fifth;
    register long x5 __asm__("x5") = sixth;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

static ALWAYS_INLINE long raw_long_call(long number, long first, long second, long third,
                                        long fourth, long fifth)
{
    return raw_full_call(number, first, second, third, fourth, fifth, 0);
}

static ALWAYS_INLINE long raw_call(long number, long first, long second, long third, long fourth)
{
    return raw_long_call(number, first, second, third, fourth, 0);
}
