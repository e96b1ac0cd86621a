/*
 * The kernel gives every new descriptor the lowest free number, which a program may count on
 * getting itself, or be about to dup2 onto. So we open a file in one of three ways, with signals
 * blocked in each:
 *
 *   alone   The process has one thread.
 *   gated   The process agent brackets the program's calls that take a number. Ours begin only
 *           while none of those is under way, and those wait for ours to end.
 *   apart   Otherwise a brief thread does it, in a table of descriptors of its own. That takes
 *           some ten times as long, so the ledger then asks more seldom.
 *
 * A program that closes 0, 1 or 2 may fill it by a call that has no bracket, such as accept, so
 * ours are made apart for as long as one of the three is closed.
 */
#include "runtime/guards/guards.h"

#include "base/guarded.h"
#include "runtime/guards/raw.h"
#include "runtime/runtime.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2
#endif

/* Most of the program's calls end sooner than a thread could be made. */
#define PATIENCE_NS (20 * NS_PER_US)

static struct {
    bool exists;
    bool standard_are_open; /* False if that is not known. */
    int32_t ours;           /* Calls under way, as is the next. */
    int32_t theirs;
    int64_t pid; /* A child has a table of its own, and none of the threads that it would await. */
} gate;

void sjp_descriptors_are_gated(void)
{
    STORE(gate.exists, true);
}

void sjp_descriptor_call_begin(void)
{
    if (local.has_descriptor) /* It is a call of ours. */
        return;
    __atomic_fetch_add(&gate.theirs, 1, __ATOMIC_SEQ_CST);
    for (int32_t ours; UNLIKELY(ours = __atomic_load_n(&gate.ours, __ATOMIC_SEQ_CST));) {
        if (raw_call(SYS_getpid, 0, 0, 0, 0) != LOAD(gate.pid))
            return;
        raw_call(SYS_futex, (long)&gate.ours, FUTEX_WAIT_PRIVATE, ours, 0);
    }
}

void sjp_descriptor_call_end(void)
{
    if (!local.has_descriptor)
        __atomic_fetch_sub(&gate.theirs, 1, __ATOMIC_SEQ_CST);
}

void sjp_standard_descriptor_closing(void)
{
    STORE(gate.standard_are_open, false);
}

/* Inside the gate, where no other thread is closing one. */
static bool standard_are_open(void)
{
    struct stat unused;
    for (int descriptor = 0; !LOAD(gate.standard_are_open) && descriptor <= STDERR_FILENO;
         descriptor++) {
        if (raw_call(SYS_fstat, descriptor, (long)&unused, 0, 0) == -EBADF)
            return false;
    }
    STORE(gate.standard_are_open, true);
    return true;
}

static void leave_gate(void)
{
    if (__atomic_sub_fetch(&gate.ours, 1, __ATOMIC_SEQ_CST) == 0 &&
        __atomic_load_n(&gate.theirs, __ATOMIC_SEQ_CST))
        raw_call(SYS_futex, (long)&gate.ours, FUTEX_WAKE_PRIVATE, INT_MAX, 0);
}

static bool enter_gate(void)
{
    for (int64_t end_ns = 0; LOAD(gate.exists);) {
        if (!LOAD(gate.theirs)) {
            STORE(gate.pid, runtime.pid);
            __atomic_fetch_add(&gate.ours, 1, __ATOMIC_SEQ_CST);
            if (!__atomic_load_n(&gate.theirs, __ATOMIC_SEQ_CST))
                return true;
            leave_gate();
        }
        end_ns = end_ns ? end_ns : clock_now_ns() + PATIENCE_NS;
        if (clock_now_ns() > end_ns)
            break;
    }
    return false;
}

void descriptors_after_fork(void)
{
    gate.ours = gate.theirs = 0;
    gate.standard_are_open = false;
}

struct errand {
    void (*work)(void *context);
    void *context;
    bool shares_table;
    bool done;
};

static int run_errand(void *context)
{
    struct errand *errand = context;
    if (errand->shares_table && raw_call(SYS_close_range, 0, UINT_MAX, CLOSE_RANGE_UNSHARE, 0) != 0)
        return 0;
    errand->work(errand->context);
    errand->done = true;
    local.helper_ended_ns = clock_now_ns();
    return 0;
}

static bool run_apart(void (*work)(void *context), void *context)
{
    /* Valgrind dies of such a thread, and a program's own filter has not been checked for one. */
    if (sjp_is_under_valgrind() || seccomp_was_tightened())
        return false;

    struct errand errand = {work, context, true};
    if (run_in_helper_thread(run_errand, &errand, CLONE_FILES) && !errand.done) {
        errand.shares_table = false; /* Before Linux 5.9 it can only begin with a copy. */
        run_in_helper_thread(run_errand, &errand, 0);
    }
    return errand.done;
}

static bool run_guarded(void (*work)(void *context), void *context, bool lasting)
{
    if (local.has_descriptor) {
        work(context);
        return true;
    }
    bool prepared = local.on_own_stack; /* Then these two have just been done. */
    if (!prepared && !sjp_may_call_kernel())
        return false;
    uint64_t mask = prepared ? 0 : signals_block();

    bool gated = !__libc_single_threaded && enter_gate();
    if (gated && !lasting && !standard_are_open()) {
        leave_gate();
        gated = false;
    }
    bool apart = !__libc_single_threaded && !gated && !lasting;
    bool done = true;
    local.helper_ended_ns = 0;
    local.has_descriptor = true;
    if (apart)
        done = run_apart(work, context);
    else
        work(context);
    local.has_descriptor = false;

    if (gated)
        leave_gate();
    if (!prepared)
        signals_restore(mask);
    return done;
}

bool sjp_with_descriptor(void (*work)(void *context), void *context)
{
    return run_guarded(work, context, false);
}

void with_lasting_descriptor(void (*work)(void *context), void *context)
{
    run_guarded(work, context, true);
}
