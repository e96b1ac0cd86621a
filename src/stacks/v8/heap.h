/*
 * Reads V8's objects in another process, by the offsets that V8 publishes for debuggers.
 *
 * The process runs on meanwhile, and its collector moves objects. So each one's type is checked
 * before it is believed. Objects are given by their tagged pointers, and 0 is none.
 */
#pragma once

#include "stacks/space.h"

struct v8_layout {
    int64_t major;
    int64_t minor;
    int64_t word_bytes;

    int64_t frame_context; /* These three are from the frame pointer. */
    int64_t frame_function;
    int64_t frame_bytecode;
    int64_t function_shared;
    int64_t function_context;
    int64_t shared_name;
    int64_t scope_first_variable;
    int64_t stream_instructions;
    int64_t code_instructions;
    int64_t code_deoptimization;
    int64_t code_positions;
    int64_t deoptimization_literals; /* These three are indices. */
    int64_t deoptimization_shared;
    int64_t deoptimization_inlinings;

    int64_t type_shared;
    int64_t type_scope;
    int64_t type_script;
    int64_t type_code;
    int64_t type_stream; /* UNKNOWN where a code object holds its instructions itself. */
};

typedef ARRAY(uint32_t) v8_line_ends;

struct v8_heap {
    int64_t pid;
    struct stacks *stacks;
    struct v8_layout layout;
    struct map types;     /* By map. */
    struct map functions; /* Their frames. */
    struct map script_index;
    ARRAY(v8_line_ends) scripts;
};

enum {
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_DATA = 16,
};

static inline bool v8_is_object(uint64_t word)
{
    return (word & 7) == 1;
}

/* A small integer's value, or UNKNOWN. */
static inline int64_t v8_integer(uint64_t word)
{
    return (uint32_t)word ? UNKNOWN : (int64_t)word >> 32;
}

/* Fills the layout. False if this V8 is not one that we know, though its version is set. */
bool v8_read_layout(struct v8_heap *heap, struct module *module, uint64_t bias);
void v8_heap_clear(struct v8_heap *heap);

bool v8_copy(const struct v8_heap *heap, uint64_t object, int64_t offset, void *to, size_t size);
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset);

/* The type of the objects that have this map; UNKNOWN if it is no map. */
int64_t v8_type_of_map(struct v8_heap *heap, uint64_t map);

/* The frame for a SharedFunctionInfo. NULL for anything else, and for a built-in function's. */
const struct frame *v8_function(struct v8_heap *heap, uint64_t shared);

/*
 * code.c: the functions that optimized code is in at an address, innermost first. Returns how
 * many they are, and sets `object` to what holds the instructions.
 */
size_t v8_optimized_functions(struct v8_heap *heap, const struct extent *mapping, uint64_t address,
                              uint64_t *object, const struct frame **functions, size_t limit);
