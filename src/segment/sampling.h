/*
 * What a process tells the wall-clock sampler: copies of running threads' stacks, and who woke
 * whom.
 *
 * Copies lie in the segment's annex, which is cut into slots. A thread takes the first free run of
 * them in `slots_taken`, fills it, and sets the first one's bit in `slots_ready`. `sojourn` clears
 * both. So only as much of the annex is touched as waits to be read, and when all is taken a sample
 * is skipped, and its weight passes to the thread's next.
 */
#pragma once

#include "base/hash.h"
#include "segment/layout.h"

/*
 * How many timers a process may have. The number is struck out for programs that inherit a seccomp
 * filter which forbids timers.
 */
#define SAMPLING_VARIABLE "SOJOURN_SAMPLING"

enum {
    SAMPLE_SLOTS = 64,
    SAMPLE_SLOT_BYTES = SEGMENT_ANNEX_BYTES / SAMPLE_SLOTS,
    SAMPLE_CONTEXT_WORDS = 35,
    WAKER_PLACES = 512,
    NODE_RECORD_OFFSET = 32, /* In the runtime's node of a region, of the pointer to its record. */
};

/* Identifier, and why there is no timer. */
#define TIMER_REFUSALS(X)                                                                    \
    X(SECCOMP, "it may have confined itself with seccomp")                                   \
    X(CHECKER, "it runs under Valgrind or a sanitizer that handles signals itself")          \
    X(OWN_TIMER, "it has a CPU-time timer of its own, which ours would disturb")             \
    X(OWN_SIGNAL, "it handles signals without the C library")                                \
    X(BLOCKED, "a thread blocks even the C library's own signals")                           \
    X(SIGNAL_STACK, "a thread's signal stack is under 8 KiB, or lies in its ordinary stack") \
    X(NO_TIMER, "there were no more timers for its threads; raise `ulimit -i`")              \
    X(NO_MEMORY, "there was no memory for them; raise `ulimit -v` or `ulimit -f`")           \
    X(COUNTING, "a thread counts hardware events, to which the timer would add")             \
    X(NO_COPY, "it may not call process_vm_readv")

#define TIMER_IDENTIFIER(identifier, ...) TIMER_##identifier,
enum timer_state {
    TIMER_UNSET,
    TIMER_RUNNING,
    TIMER_REFUSALS(TIMER_IDENTIFIER) TIMER_STATE_COUNT
};
#undef TIMER_IDENTIFIER

struct stack_sample {
    int64_t tid;
    int64_t at_ns;
    int64_t cpu_ns; /* Since the thread's previous one. */
    uint32_t region;
    uint32_t slots;
    struct thread_activity activity;
    uint64_t size;
    uint64_t chain_size; /* Of the start of a struct chain_frames, which comes first in `bytes`. */
    uint64_t context[SAMPLE_CONTEXT_WORDS]; /* The start of an mcontext_t. */
    char bytes[];                           /* Then the stack, from its pointer up. */
};

/* A futex lies somewhere within the object that was signalled. */
enum waker_kind {
    WAKER_WORD,
    WAKER_BARRIER,
    WAKER_CONDITION,
};

enum {
    WAKER_TID_BITS = 24,
    WAKER_KIND_BITS = 2,
};

/* The last wake at each address, unless two others have taken its place since. */
struct wakers_record {
    struct record head;
    struct waker {
        uint64_t key_and_tid;
        int64_t shared_ns; /* When, if other processes may be waiting there. Else 0. */
        uint64_t earlier;  /* The key and tid that these replaced. */
    } places[WAKER_PLACES];
};

static inline size_t waker_place(uint64_t address)
{
    return hash_pair(address, 0) % WAKER_PLACES;
}

/* The address's top bits do not fit, but they have chosen the place. */
static inline uint64_t waker_key(uint64_t address, enum waker_kind kind)
{
    return ((address >> WAKER_KIND_BITS) << WAKER_KIND_BITS | kind) << WAKER_TID_BITS;
}
