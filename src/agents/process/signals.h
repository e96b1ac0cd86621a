/* What the wrapper of syscall() must do for the sampler's signal, and for its wakers. */
#pragma once

#include "runtime/stacks/sampling.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/* Returns whether signals_after_syscall is due. Both keep errno. */
bool signals_before_other_syscall(long number, const long words[6]);
void signals_after_syscall(long number, const long words[6], long result);

static inline bool signals_before_syscall(long number, const long words[6])
{
    if (number != SYS_futex)
        return signals_before_other_syscall(number, words);
    int operation = (int)words[1] & FUTEX_CMD_MASK;
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
        sjp_note_waker((uintptr_t)words[0], WAKER_WORD, !(words[1] & FUTEX_PRIVATE_FLAG));
    return false;
}
