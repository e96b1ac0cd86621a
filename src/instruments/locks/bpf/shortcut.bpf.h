/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds a lock's caller without the kernel's unwinder. With ORC tables that takes over a
 * microsecond, which is longer than most spins and would be counted as part of them.
 *
 * A kernel function's frame has a fixed size, so each return address lies a fixed distance below
 * the next. The distances are learnt by looking on the stack for what the unwinder found. Unused
 * slots hold stale return addresses, so a distance is trusted only once it has held many times in a
 * row, and the unwinder goes on checking it now and then. A walk by distances succeeds only if each
 * word that it meets is a return address that the unwinder has seen.
 */
#pragma once

#include "instruments/locks/bpf/shared.h"
#include "instruments/locks/bpf/types.bpf.h"

enum {
    OWN_FRAMES = 2, /* The program's and its dispatcher's, which lie below the arguments. */
    SHORTCUT_FRAMES = FRAMES_TO_CALLER - OWN_FRAMES,
    FRAMES_PAST_LOCK = 2, /* The first can be a wrapper. */
    SEARCHED_WORDS = 96,
    STEP_BITS = 12,
    TRUSTED = 8,
    WALKS_PER_CHECK = 256,
    /* Stands for the tracepoint's arguments. They can be aligned, so their step has a word of play.
     */
    ARGUMENTS = 1,
};

/* The scheduler's and the locks' code. Empty if there is to be no shortcut. */
const volatile struct kernel_range lock_code;

/* From one return address to the next. It is one word, so CPUs can share it without a lock. */
union step {
    struct {
        __u32 address; /* All kernel code lies in the top 2 GB. */
        __u16 words;
        __u16 confirmations;
    };
    __u64 whole;
};

volatile __u64 steps[1 << STEP_BITS];

/* In memory, where the verifier takes its members for plain numbers and need not follow them. */
struct walk {
    __u64 frames[FRAME_LIMIT];
    __u64 cursor; /* On the stack. */
    __u64 count;
    __u64 index;
    __u64 searched;
    __s64 past_lock;
};

static __always_inline volatile __u64 *step_slot(__u32 address)
{
    return &steps[address * 0x9e3779b97f4a7c15 >> (64 - STEP_BITS)];
}

/* Zeroed if the address is not known. */
static __always_inline union step step_from(__u32 address)
{
    union step step = {.whole = *step_slot(address)};
    return step.address == address ? step : (union step){.whole = 0};
}

static __always_inline __u64 word_above(const volatile struct walk *walk, __u64 words)
{
    __u64 word;
    bpf_probe_read_kernel(&word, sizeof(word), (__u64 *)walk->cursor + words);
    return word;
}

/* Moves on to a return address, and says whether the caller is now sure to be among the frames. */
static __always_inline bool advance(volatile struct walk *walk, __u64 words, __u64 address)
{
    walk->cursor += words * sizeof(__u64);
    if (address >= lock_code.start && address < lock_code.end)
        walk->past_lock = 0;
    else if (walk->past_lock >= 0)
        walk->past_lock++;
    return walk->past_lock == FRAMES_PAST_LOCK;
}

static __always_inline bool take_shortcut(void *arguments, struct walk *walk)
{
    if (++walk->count % WALKS_PER_CHECK == 0)
        return false;
    __builtin_memset(walk->frames, 0, FRAMES_TO_CALLER * sizeof(__u64));
    walk->cursor = (__u64)arguments;
    walk->past_lock = -1;

    union step step = step_from(ARGUMENTS);
#pragma unroll
    for (int i = 0; i < SHORTCUT_FRAMES; i++) {
        __u64 words = step.words;
        if (step.confirmations < TRUSTED)
            return false;
        __u64 address = word_above(walk, words);
        if (i == 0 && !step_from(address).whole)
            address = word_above(walk, ++words);
        walk->frames[i] = address;
        step = step_from(address);
        if (!step.whole || (__u64)(__s32)address != address)
            return false;
        if (advance(walk, words, address))
            break;
    }
    return true;
}

/* Looks at one word for the unwinder's next frame. False when there is nothing more to learn. */
static __always_inline bool learn_more(volatile struct walk *walk)
{
    __u64 index = walk->index;
    if (index < OWN_FRAMES || index >= FRAMES_TO_CALLER || !walk->frames[index])
        return false;

    __u64 address = walk->frames[index];
    __u32 inner = index == OWN_FRAMES ? ARGUMENTS : walk->frames[index - 1];
    union step step = step_from(inner);
    if (walk->searched)
        step = (union step){.address = inner, .words = walk->searched};

    __u64 words = step.words;
    if (index == OWN_FRAMES && words && !walk->searched && word_above(walk, words) != address)
        words++;
    if (!words || word_above(walk, words) != address) {
        if (!walk->searched++)
            *step_slot(inner) = inner;
        return true;
    }

    if (step.confirmations < TRUSTED) {
        step.confirmations++;
        *step_slot(inner) = step.whole;
    }
    if (!step_from(address).whole)
        *step_slot(address) = (__u32)address;
    walk->index = index + 1;
    walk->searched = 0;
    return !advance(walk, words, address);
}

static long learn_next(__u32 number, struct walk **walk)
{
    return !learn_more(*walk);
}

/* `walk` has the unwinder's frames. */
static __always_inline void learn_shortcut(void *arguments, struct walk *walk)
{
    walk->cursor = (__u64)arguments;
    walk->past_lock = -1;
    walk->index = OWN_FRAMES;
    walk->searched = 0;
    bpf_loop(SEARCHED_WORDS, learn_next, &walk, 0);
}
