/*
 * Each thread has a timer on its CPU clock, whose signal's handler copies the thread's stack into
 * the segment. The program must not be able to tell:
 *
 *   The kernel raises it only on the way back to user mode, so it interrupts no call.
 *   It is a signal that glibc keeps for itself: programs can neither handle nor block it.
 *   It lands on a signal stack, ours unless the thread has one, so no small stack overflows. The
 *   program's handlers on signal stacks block it, and the wrappers hide that, and our stack.
 *   Each signal sets the timer for the next, so whoever takes the signal from us gets at most one.
 *
 * Where any of this fails, the timer of the thread or those of the process stop, and say why.
 * Each function that begins with sjp_ keeps errno, and is safe in a signal handler.
 */
#pragma once

#include "segment/sampling.h"

struct thread_state;

enum {
    /* glibc's SIGSETXID. Its handler ignores what comes from a timer. */
    SAMPLING_SIGNAL = 33
};

#define SAMPLING_SIGNAL_BIT (UINT64_C(1) << (SAMPLING_SIGNAL - 1))

/* Inside the runtime. */
void sampling_describe(void);
void sampling_thread_begin(struct thread_state *self);
void sampling_first_region(struct thread_state *self);
void sampling_thread_ending(void);
void sampling_yield_to_counters(void);
void sampling_after_fork(void);
void wakers_after_fork(void);

/* Anywhere. Whether `sojourn` samples this process at all, and so wants its wakers. */
bool sampling_is_wanted(void);

/* Whether timers run, or may yet. */
EXPORTED bool sjp_sampling_may_signal(void);

/* Stops every thread's timer, after which sampling makes no system call. False if none ran. */
EXPORTED bool sjp_sampling_stop(enum timer_state why);

/* Must follow a stop for TIMER_SECCOMP, since threads that start meanwhile wait for it. */
EXPORTED void sjp_sampling_filter_was_read(bool allows_timers);

/* Around a call that changes the thread's signal stack, or may block our signal. */
EXPORTED void sjp_sampling_pause(void);
EXPORTED void sjp_sampling_resume(void);

/* Whether the thread has no timer only because it has blocked our signal on purpose. */
EXPORTED bool sjp_sampling_is_blocked(void);

EXPORTED bool sjp_sampling_owns_stack(const void *base);

/* After pthread_create, in which glibc may install its own handler. */
EXPORTED void sjp_sampling_thread_created(void);

/* The program has set a periodic timer on its process's CPU clock. */
EXPORTED void sjp_sampling_cpu_timer_set(void);

/* Notes the calling thread as the one that wakes whoever waits at an address. */
EXPORTED void sjp_note_waker(uintptr_t address, enum waker_kind kind, bool shared);
EXPORTED void sjp_note_waker_as(uintptr_t address, int32_t tid);

/* For a wait at a barrier that is not in the account of locks; 0 after it. Gives the previous. */
EXPORTED uintptr_t sjp_note_barrier(uintptr_t address, int64_t now_ns);

/* As its `now_ns`, for waits that are too frequent to read a clock. Stacks then date them. */
#define UNTIMED INT64_MAX
