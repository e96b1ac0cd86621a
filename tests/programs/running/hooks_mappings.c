/* Stands in front of libc's mapping calls as UCX does, whose hooks must not be entered from a
 * signal. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile int is_patching;

#define HOOK(name, number)                                                           \
    long hook_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
    long hook_##name(long a, long b, long c, long d, long e, long f)                 \
    {                                                                                \
        if (is_patching)                                                             \
            abort();                                                                 \
        return syscall(number, a, b, c, d, e, f);                                    \
    }

HOOK(mmap, SYS_mmap)
HOOK(mremap, SYS_mremap)
HOOK(munmap, SYS_munmap)
HOOK(mprotect, SYS_mprotect)
HOOK(madvise, SYS_madvise)

__attribute__((noinline)) static void work(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
    }
}

int main(void)
{
    is_patching = 1;
    work();
    is_patching = 0;
    return 0;
}
