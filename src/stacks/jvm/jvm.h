/*
 * A HotSpot JVM, read from outside as a debugger would, but without stopping it. So any read may
 * fail or be out of date: a failed one gives 0, loops are bounded, and names are checked.
 */
#pragma once

#include "base/clock.h"
#include "stacks/cursor.h"
#include "stacks/jvm/java.h"
#include "stacks/jvm/layout.h"

#define FRAME_JAVA "java"
#define JVM_LIBRARY "libjvm.so"

enum {
    CODE_HEAP_LIMIT = 8,
    JVM_CACHE_LIMIT = 1 << 17, /* A cache with more entries is emptied. */
};

struct code_heap {
    struct extent extent;
    uint64_t map; /* A byte for each segment: how far to go back towards its block's start. */
    unsigned shift;
};

/* What is at an address in the code cache, outside the interpreter. */
struct code_site {
    uint64_t blob;
    uint32_t compile_id; /* 0 in a stub. */
    int64_t checked_ns;
    int64_t frame_bytes;
    int64_t original_pc_at; /* In the frame, if the address is that of the deoptimizer; or 0. */
    bool in_prologue;
    bool may_follow_call;
    uint8_t code[8];      /* From CODE_BEFORE bytes before the address on. */
    uint32_t first_frame; /* In `inlined`, innermost first. */
    uint32_t frame_count;
};

enum {
    CODE_BEFORE = 4
};

struct method_site {
    const struct frame *frame;
    int64_t checked_ns;
};

struct java_thread {
    uint64_t address;
    struct extent stack;
    int64_t own_tid;
};

struct jvm {
    int64_t pid; /* Or any of its threads. */
    struct stacks *stacks;
    struct jvm_layout layout;
    int64_t now_ns;

    struct code_heap heaps[CODE_HEAP_LIMIT];
    struct extent interpreter;
    uint64_t call_stub_return;
    ARRAY(struct code_site) sites;
    ARRAY(const struct frame *) inlined;
    struct map site_of_pc;

    ARRAY(struct method_site) methods;
    struct map method_of_position;
    struct map field_offsets;

    ARRAY(struct java_thread) threads;
    struct map thread_of_tid;
    uint64_t threads_hash;
    size_t last_owner; /* Of a monitor, in `threads`. Only a hint. */
};

/* An unsigned number of `size` bytes. */
static inline uint64_t jvm_read(const struct jvm *jvm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return process_read(jvm->pid, address, &value, size) == size ? value : 0;
}

static inline uint64_t jvm_field(const struct jvm *jvm, uint64_t base, enum jvm_fact field,
                                 size_t size)
{
    int64_t offset = jvm->layout.facts[field];
    return base && known(offset) ? jvm_read(jvm, base + offset, size) : 0;
}

static inline uint64_t jvm_pointer(const struct jvm *jvm, uint64_t base, enum jvm_fact field)
{
    return jvm_field(jvm, base, field, sizeof(uint64_t));
}

static inline uint64_t jvm_static(const struct jvm *jvm, enum jvm_fact variable, size_t size)
{
    int64_t address = jvm->layout.facts[variable];
    return known(address) ? jvm_read(jvm, address, size) : 0;
}

/* classes.c */
struct byte_stream {
    const struct jvm *jvm;
    uint64_t address; /* Of what follows the bytes at hand. */
    size_t next;
    size_t count;
    uint8_t bytes[256];
};

uint32_t stream_number(struct byte_stream *stream);
bool jvm_class_name(const struct jvm *jvm, uint64_t class, char name[JAVA_NAME_BYTES]);
/* `position` is an index into its bytecode, or an address there, or 0. NULL if it is no method. */
const struct frame *jvm_method_frame(struct jvm *jvm, uint64_t method, uint64_t position);
/* Of an instance field of the class or its ancestors, or 0. `name` must be a literal. */
uint64_t jvm_field_offset(struct jvm *jvm, uint64_t class, const char *name);

/* code.c. A site is valid until the next call. */
bool jvm_find_code(struct jvm *jvm);
const struct code_heap *jvm_code_heap(const struct jvm *jvm, uint64_t pc);
const struct code_site *jvm_code_site(struct jvm *jvm, uint64_t pc);

/* objects.c */
uint64_t jvm_class_of(const struct jvm *jvm, uint64_t object);
/* The object that a field of a thread or monitor refers to. */
uint64_t jvm_handled_object(const struct jvm *jvm, uint64_t base, enum jvm_fact field);
uint64_t jvm_member(struct jvm *jvm, uint64_t object, const char *name, size_t size);
uint64_t jvm_object_member(struct jvm *jvm, uint64_t object, const char *name);
bool jvm_string(struct jvm *jvm, uint64_t string, char text[JAVA_NAME_BYTES]);

/* threads.c. With `is_java`, there must be one, and it is searched for at any cost. */
const struct java_thread *jvm_thread_at(struct jvm *jvm, uint64_t sp, bool is_java);

/* walk.c: walks again, through the JVM's frames. */
void jvm_walk(struct jvm *jvm, struct space *space, const struct thread_snapshot *snapshot,
              bool met_code, struct walk *walk);
