/*
 * Where an interpreter keeps a thread's frames. They are not on the stack, and are gone by the time
 * that a running thread's sample is read, so the sampling handler copies them with it.
 *
 * The handler knows no language: `sojourn` works out the chain and puts it in the segment's header.
 * Every address comes from memory that may be half written, so the kernel does all the reading.
 */
#pragma once

#include "base/macros.h"

#include <sys/uio.h>

enum chain_shape {
    CHAIN_UNKNOWN,
    CHAIN_LIST,          /* The state points to the top frame, and each frame to its caller. */
    CHAIN_INDIRECT_LIST, /* The same, through one more pointer. */
    CHAIN_ARRAY,         /* The state begins with a base, a size in words, and the top frame. */
};

enum {
    CHAIN_DEPTH_LIMIT = 1024,
    CHAIN_STAMP_WORDS = 4,
};

/* Offsets, in bytes. */
struct frame_chain {
    int32_t shape;
    int32_t state;        /* From pthread_self(), of the pointer to the thread's state. */
    uint16_t top;         /* In the state. */
    uint16_t inner_top;   /* In what that points to. */
    uint16_t frame_bytes; /* This and the next four are of a frame. */
    uint16_t caller;
    uint16_t code;
    uint16_t position;
    uint16_t mark;
    uint16_t stamp; /* In the code, of words that tell it from later code at the same address. */
    uint16_t stamp_words;
    uint16_t unused[3];
};

struct chain_frame {
    uint64_t code;
    uint64_t position;
    uint32_t stamp;
    uint32_t mark; /* One byte of the frame. */
};

struct chain_frames {
    uint32_t count;
    uint32_t whole;
    struct chain_frame frames[CHAIN_DEPTH_LIMIT]; /* Innermost first. */
};

/* As process_vm_readv, into one buffer. */
typedef long chain_copier(int64_t tid, const struct iovec *to, const struct iovec *from,
                          size_t count);

/* Of the thread whose pthread_self() is `descriptor`. Returns how many reads it took. */
size_t frame_chain_read(const struct frame_chain *chain, int64_t tid, uint64_t descriptor,
                        chain_copier *copy, struct chain_frames *found);

uint32_t frame_chain_stamp(const uint64_t *words, size_t count);

static inline size_t chain_frames_bytes(size_t count)
{
    return offsetof(struct chain_frames, frames) + count * sizeof(struct chain_frame);
}
