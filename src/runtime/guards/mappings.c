/*
 * The linker sends the library's own mapping calls here. UCX, Open MPI and allocators patch libc's
 * or put theirs in front, and our signal's handler may have interrupted them doing just that.
 */
#include "runtime/guards/raw.h"

#include <errno.h>
#include <sys/types.h>

void *own_mmap(void *at, size_t size, int access, int flags, int file,
               off_t offset) __asm__("__wrap_mmap");
void *own_mremap(void *at, size_t size, size_t new_size, int flags) __asm__("__wrap_mremap");
int own_munmap(void *at, size_t size) __asm__("__wrap_munmap");
int own_mprotect(void *at, size_t size, int access) __asm__("__wrap_mprotect");
int own_madvise(void *at, size_t size, int advice) __asm__("__wrap_madvise");

/* No address in user space is negative, and MAP_FAILED is -1. */
static long as_libc(long result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

void *own_mmap(void *at, size_t size, int access, int flags, int file, off_t offset)
{
    return (void *)as_libc(
        raw_full_call(SYS_mmap, (long)at, (long)size, access, flags, file, offset));
}

void *own_mremap(void *at, size_t size, size_t new_size, int flags)
{
    return (void *)as_libc(raw_call(SYS_mremap, (long)at, (long)size, (long)new_size, flags));
}

int own_munmap(void *at, size_t size)
{
    return (int)as_libc(raw_call(SYS_munmap, (long)at, (long)size, 0, 0));
}

int own_mprotect(void *at, size_t size, int access)
{
    return (int)as_libc(raw_call(SYS_mprotect, (long)at, (long)size, access, 0));
}

int own_madvise(void *at, size_t size, int advice)
{
    return (int)as_libc(raw_call(SYS_madvise, (long)at, (long)size, advice, 0));
}
