/*
 * The stacks of other processes: one unwinder, their address spaces, and one symbolizer.
 *
 * A walk is whole to its thread's root, or else ends in the marker STACK_CUT_NAME. Interned stacks
 * are records of the journal, with their symbols, so they outlive `sojourn` and the files that they
 * name. stacks/namer.h turns them into a profile's. Not for several threads.
 */
#pragma once

#include "linux/maps.h"
#include "segment/writer.h"
#include "stacks/registers.h"

#define STACK_CUT_NAME "[stack cut]"

enum {
    WALK_DEPTH_LIMIT = 2048
};

struct stacks;
struct frame;
struct chain_frames;

extern const struct frame stack_cut_frame;

struct thread_snapshot {
    int64_t pid;
    int64_t tid;
    int64_t at_ns;
    struct registers registers;
    const char *bytes; /* A copy from sp up. It may be empty. */
    size_t size;
    bool stopped;  /* It is off the CPU, so more may be read from the process. */
    bool replayed; /* It is from perf's stream, in order with the mappings of stacks_map. */
    const struct chain_frames *chain; /* An interpreter's frames at that instant, or NULL. */
};

/* An address in a file; or a frame named by text; or, with neither, an address in the kernel. */
struct raw_frame {
    struct module *module;
    const struct frame *text; /* From stacks_text_frame. */
    uint64_t address;         /* As in the file if there is one, else as in the process. */
    uint64_t sp;              /* The stack pointer in this frame, or 0. */
    bool is_return;           /* The address is that of the instruction after a call. */
    uint64_t pc;              /* As in the process. */
};

/* Large: keep one, and do not zero it for each sample. */
struct walk {
    size_t count;
    bool whole;                                /* It reaches the root. */
    struct raw_frame frames[WALK_DEPTH_LIMIT]; /* Innermost first. */
};

/* Costs nothing until it is used. Without a journal nothing is interned. NULL without memory. */
struct stacks *stacks_open(struct segment_writer *journal);
void stacks_close(struct stacks *stacks);

/* Gives at least one frame. */
void stacks_walk(struct stacks *stacks, const struct thread_snapshot *snapshot, struct walk *walk);

/*
 * Puts `count` frames in place of the `removed` ones from `at` on: the kernel's in front, or an
 * interpreter's in place of its loop. What no longer fits is cut.
 */
void walk_splice(struct walk *walk, size_t at, size_t removed, const struct raw_frame *frames,
                 size_t count);

/* Keeps at most `depth` frames, and a marker after them if there were more. */
void stacks_cut(struct walk *walk, size_t depth);

/* An id, or 0 without room. Apart from the walk, so that a torn copy can be dropped. */
uint32_t stacks_intern(struct stacks *stacks, const struct walk *walk);

/* The function's name, without reading debugging data; cached. NULL if no symbol covers it. */
const char *stacks_symbol(const struct raw_frame *frame);

/* The path of the frame's file, or NULL. */
const char *stacks_module(const struct raw_frame *frame);

/* The variable at an address of a live process, as "name" or "name+0x8". Or NULL. */
const char *stacks_variable(struct stacks *stacks, int64_t pid, uint64_t address);

/* Reads a process's mappings now, for snapshots that may come to us only after it has ended. */
void stacks_remember(struct stacks *stacks, int64_t pid);

/* The process has exec'd or ended. Mappings are otherwise read from /proc as they are needed. */
void stacks_forget(struct stacks *stacks, int64_t pid);

/*
 * For replayed snapshots, which lag behind the process and so have an address space of their own.
 * One that neither a fork nor an exec has begun starts from /proc/PID/maps.
 */
void stacks_map(struct stacks *stacks, int64_t pid, const struct code_range *range);
void stacks_fork(struct stacks *stacks, int64_t parent_pid, int64_t pid); /* Equal for a thread. */
void stacks_exec(struct stacks *stacks, int64_t pid);
void stacks_exit(struct stacks *stacks, int64_t pid); /* Of each thread. */

/* A frame named by text, such as a marker. Equal ones give the same pointer. NULL without memory.
 */
const struct frame *stacks_text_frame(struct stacks *stacks, const struct frame *frame);
