/* Seccomp filters for test programs, and a way to install one that libc does not see. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), ANSWER(action)

static inline __attribute__((always_inline)) long raw_call(long number, long first, long second,
                                                           long third)
{
#ifdef __x86_64__
    __asm__ volatile("xor %%r10d, %%r10d; xor %%r8d, %%r8d; syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r8", "r10", "r11", "cc", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    __asm__ volatile("mov x3, 0; mov x4, 0; svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2)
                     : "x3", "x4", "memory");
    return x0;
#endif
}

#define INSTALL_RAW(steps)                            \
    raw_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, \
             (long)&(struct sock_fprog){sizeof(steps) / sizeof(*(steps)), steps})
