/* What keeps the runtime's own work from the program's notice. Usable outside the runtime too. */
#pragma once

#include "base/guarded.h"

#include <sys/single_threaded.h>

/*
 * sjp_may_call_kernel is false once a seccomp filter has appeared that could punish us, or that
 * nobody has read; the runtime is then off. It costs one prctl and next to no stack.
 */

/* The program has installed a filter, and that tolerates all our calls. */
EXPORTED void sjp_filter_is_tolerant(void);

/* It has set PR_SET_NO_NEW_PRIVS, in code whose filter we would see go in. */
EXPORTED void sjp_privileges_given_up(void);

/* At the start: a filter that is there already is taken to be one that we can live with. */
void seccomp_take_stock(void);

/* Whether there are more than `sojourn` itself is under. Reads a file. */
bool seccomp_has_unknown_filter(void);

/* Whether the program itself has installed one. */
bool seccomp_was_tightened(void);

/*
 * Runs `work` on a stack of ours, with signals blocked. For calls that programs make on the last
 * few hundred bytes of a signal stack. False, and it is not run, as for sjp_may_call_kernel.
 */
EXPORTED bool sjp_on_own_stack(void (*work)(void *context), void *context);

/* The same in a brief thread with these further flags of clone, for which the caller waits. */
bool run_in_helper_thread(int (*work)(void *context), void *context, int flags);

/* Calls `work` with the stack pointer at `top`, and nothing more. */
__attribute__((visibility("hidden"))) void switch_and_call(void *context, void (*work)(void *),
                                                           char *top);

/* Return the former mask, and restore it. */
uint64_t signals_block(void);
void signals_restore(uint64_t mask);

/* The process agent says that it brackets all the calls by which a program gets a descriptor. */
EXPORTED void sjp_descriptors_are_gated(void);
EXPORTED void sjp_descriptor_call_begin(void);
EXPORTED void sjp_descriptor_call_end(void);

/* Between those two: the call may close descriptor 0, 1 or 2. */
EXPORTED void sjp_standard_descriptor_closing(void);

/* Runs `work`, which keeps descriptors that it opens, with the program's calls held if they can be.
 */
void with_lasting_descriptor(void (*work)(void *context), void *context);

void descriptors_after_fork(void);

/* Whether Valgrind runs the program; or its Helgrind or DRD, to which all our sharing is a race. */
EXPORTED bool sjp_is_under_valgrind(void);
bool is_under_thread_checker(void);

/*
 * ThreadSanitizer sees our calls of libc, but not the atomics that order them. Told of those, it
 * would miss the program's own races, so it is told to ignore us.
 */
__attribute__((weak)) void AnnotateIgnoreWritesBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreWritesEnd(const char *file, int line);
__attribute__((weak)) void __tsan_init(void);

static inline void race_checker_ignore(bool begins)
{
#ifndef SOJOURN_CHECKS_RACES
    if (UNLIKELY(__tsan_init && AnnotateIgnoreWritesBegin))
        (begins ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
#endif
    (void)begins;
}
