/* V8's optimized code says which functions it is made of, so that it can be deoptimized. */
#include "stacks/v8/heap.h"

#include "base/leb128.h"

enum {
    PAGE_BYTES = 4096,
    CODE_LIMIT_BYTES = 256 << 10,
    TABLE_LIMIT_BYTES = 256 << 10,
    STREAM_CODE = 8,
    WRAPPER_SHARED = 8,
    WEAK_BIT = 2,
    INLINING_SHIFT = 31, /* In a source position. */
    INLINING_MASK = 0xffff,
    INDEX_LIMIT = 16,
};

struct inlining {
    uint64_t position; /* Of the call. */
    int32_t literal;   /* Negative for the outermost function itself. */
};

/* The object that the address is in: the nearest before it that has the map of code. */
static uint64_t find_object(struct v8_heap *heap, const struct extent *mapping, uint64_t address)
{
    const struct v8_layout *layout = &heap->layout;
    int64_t type = known_or(layout->type_stream, layout->type_code);
    uint64_t words[PAGE_BYTES / sizeof(uint64_t)];
    for (uint64_t end = address & ~UINT64_C(7);
         end > mapping->start && address - end < CODE_LIMIT_BYTES;) {
        uint64_t start = (end - 1) / PAGE_BYTES * PAGE_BYTES;
        if (process_read(heap->pid, start, words, end - start) != end - start)
            break;
        for (size_t i = (end - start) / sizeof(*words); i-- > 0;) {
            bool plausible = v8_is_object(words[i]) && words[i] > PAGE_BYTES && !(words[i] >> 48);
            if (plausible && v8_type_of_map(heap, words[i]) == type)
                return start + i * sizeof(*words) + 1;
        }
        end = start;
    }
    return 0;
}

/* The table has pairs of differences: in the code's offset, with flags, and in the position. */
static uint64_t position_at(struct v8_heap *heap, uint64_t table, uint64_t offset)
{
    int64_t size = v8_integer(v8_field(heap, table, V8_ARRAY_LENGTH));
    uint8_t *bytes = size > 0 && size <= TABLE_LIMIT_BYTES ? malloc(size) : NULL;
    uint64_t position = 0;
    if (bytes && v8_copy(heap, table, V8_ARRAY_DATA, bytes, size)) {
        int flag_bits = heap->layout.major >= 14 ? 2 : 1;
        uint64_t reached = 0;
        for (const uint8_t *at = bytes; at < bytes + size;) {
            if ((reached += (uint64_t)leb128_take(&at, bytes + size) >> flag_bits) > offset)
                break;
            uint64_t zigzag = leb128_take(&at, bytes + size);
            position += zigzag >> 1 ^ -(zigzag & 1);
        }
    }
    free(bytes);
    return position;
}

size_t v8_optimized_functions(struct v8_heap *heap, const struct extent *mapping, uint64_t address,
                              uint64_t *object, const struct frame **functions, size_t limit)
{
    const struct v8_layout *layout = &heap->layout;
    bool has_stream = known(layout->type_stream);
    *object = find_object(heap, mapping, address);
    uint64_t code = has_stream ? v8_field(heap, *object, STREAM_CODE) : *object;
    uint64_t data = v8_field(heap, code, layout->code_deoptimization);
    uint64_t items[INDEX_LIMIT];
    int64_t last = layout->deoptimization_inlinings;
    if (last >= INDEX_LIMIT || v8_integer(v8_field(heap, data, V8_ARRAY_LENGTH)) <= last ||
        !v8_copy(heap, data, V8_ARRAY_DATA, items, (last + 1) * sizeof(*items)))
        return 0;

    uint64_t shared = items[layout->deoptimization_shared];
    const struct frame *outermost = v8_function(heap, shared);
    if (!outermost && !(outermost = v8_function(heap, v8_field(heap, shared, WRAPPER_SHARED))))
        return 0;

    uint64_t start =
        *object - 1 + (has_stream ? layout->stream_instructions : layout->code_instructions);
    int64_t inlinings =
        v8_integer(v8_field(heap, items[last], V8_ARRAY_LENGTH)) / (int64_t)sizeof(struct inlining);
    struct inlining at = {0};
    if (inlinings > 0)
        at.position =
            position_at(heap, v8_field(heap, code, layout->code_positions), address - start);

    size_t count = 0;
    for (size_t step = 1; step < limit; step++) {
        int64_t index = (int64_t)(at.position >> INLINING_SHIFT & INLINING_MASK) - 1;
        if (index < 0 || index >= inlinings ||
            !v8_copy(heap, items[last], V8_ARRAY_DATA + index * (int64_t)sizeof(at), &at,
                     sizeof(at)))
            break;
        uint64_t literal = v8_field(heap, items[layout->deoptimization_literals],
                                    V8_ARRAY_DATA + 8 * (int64_t)at.literal);
        functions[count] = at.literal < 0 ? outermost : v8_function(heap, literal & ~WEAK_BIT);
        count += functions[count] != NULL;
    }
    functions[count++] = outermost;
    return count;
}
