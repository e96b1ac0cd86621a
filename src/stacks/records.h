/*
 * Stacks as records of the journal. Each refers only to what was written before it, and a stack's
 * id is its entry's offset. A function's name is kept, since its file may be gone by the end.
 */
#pragma once

#include "segment/layout.h"
#include "stacks/module.h"

struct file_record {
    struct record head;
    uint32_t path; /* A text. */
    struct file_identity identity;
    struct build_id build_id;
};

/* Texts and the file are 0 where there are none. With neither file nor name, it is the kernel's. */
struct frame_record {
    struct record head;
    uint32_t file;
    uint32_t function;
    /* Of a frame that was named by text. */
    uint32_t module;
    uint32_t source;
    uint32_t kind;
    int64_t line;

    uint64_t address;
    int64_t offset; /* In the function, or UNKNOWN. */
    uint32_t is_return;
};

struct stack_entry {
    uint32_t frame;
    uint32_t caller; /* 0 at the root. */
};

struct stacks_record {
    struct record head;
    struct stack_entry
        entries[(SEGMENT_LINE_BYTES - sizeof(struct record)) / sizeof(struct stack_entry)];
};

/* Why a runtime's frames are missing. It becomes a warning. */
struct notice_record {
    struct record head;
    uint32_t text;
};
