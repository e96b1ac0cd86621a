#include "stacks/v8/heap.h"

#include "base/hash.h"
#include "base/text.h"
#include "stacks/names.h"
#include "stacks/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PUBLISHED "v8dbg_"

/* What has been the same in every version that we know. */
enum {
    MAP_TYPE = 12,
    STRING_LENGTH = 12,
    STRING_BODY = 16,
    STRING_TYPES = 128,
    STRING_FORM_MASK = 7,
    STRING_SEQUENTIAL = 0,
    STRING_JOINED = 1,
    STRING_EXTERNAL = 2,
    STRING_SLICED = 3,
    STRING_THIN = 5,
    STRING_ONE_BYTE = 8,
    STRING_UNCACHED = 16,
    SCRIPT_AFTER_NAME = 16, /* In a SharedFunctionInfo. */
    SCOPE_LOCAL_COUNT = 2,  /* An index, as is the next. */
    SCOPE_POSITION = 3,
    SCOPE_LISTED_NAMES = 75, /* From so many on, the names of locals are in one table. */
};

enum {
    OLDEST_VERSION = 1002, /* Node 18 */
    NEWEST_VERSION = 1406, /* Node 26 */
    TEXT_LIMIT = 1024,
    SOURCE_LIMIT = 64 << 20,
    STRING_PART_LIMIT = 64,
};

/* The beginnings of symbols: they end in a C++ type, which changes more often than the field. */
static const struct {
    const char *symbol;
    size_t member;
    int64_t otherwise; /* In the versions that do not publish it; 0 if all must. */
} published[] = {
#define AT(member) offsetof(struct v8_layout, member)
    {"TaggedSize", AT(word_bytes)},
    {"off_fp_context", AT(frame_context)},
    {"off_fp_function", AT(frame_function)},
    {"off_fp_bytecode_array", AT(frame_bytecode)},
    {"class_JSFunction__shared__", AT(function_shared)},
    {"class_JSFunction__context__", AT(function_context)},
    {"class_SharedFunctionInfo__name_or_scope_info__", AT(shared_name)},
    {"scopeinfo_idx_first_vars", AT(scope_first_variable)},
    {"class_InstructionStream__instruction_start__", AT(stream_instructions), UNKNOWN},
    {"class_Code__instruction_start__", AT(code_instructions), UNKNOWN},
    {"class_Code__deoptimization_data__", AT(code_deoptimization), UNKNOWN},
    {"DeoptimizationDataLiteralArrayIndex", AT(deoptimization_literals), 2},
    {"DeoptimizationDataInliningPositionsIndex", AT(deoptimization_inlinings), 7},
    {"type_SharedFunctionInfo__", AT(type_shared)},
    {"type_ScopeInfo__", AT(type_scope)},
    {"type_Script__", AT(type_script)},
    {"type_Code__", AT(type_code)},
    {"type_InstructionStream__", AT(type_stream), UNKNOWN},
#undef AT
};

static bool is_published_as(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    return strncmp(symbol, name, length) == 0 && (name[length - 1] == '_' || !symbol[length]);
}

static int32_t read_constant(const struct v8_heap *heap, uint64_t address, uint64_t bias)
{
    int32_t value = 0;
    if (address)
        process_read(heap->pid, address + bias, &value, sizeof(value));
    return value;
}

bool v8_read_layout(struct v8_heap *heap, struct module *module, uint64_t bias)
{
    struct v8_layout *layout = &heap->layout;
    layout->major =
        read_constant(heap, symbols_address(module, "_ZN2v88internal7Version6major_E"), bias);
    layout->minor =
        read_constant(heap, symbols_address(module, "_ZN2v88internal7Version6minor_E"), bias);

    uint64_t addresses[COUNT_OF(published)] = {0};
    FOR_EACH(symbol, &module->symbols) {
        if (!starts_with(symbol->name, PUBLISHED))
            continue;
        for (size_t i = 0; i < COUNT_OF(published); i++) {
            if (is_published_as(symbol->name + strlen(PUBLISHED), published[i].symbol))
                addresses[i] = symbol->extent.start;
        }
    }
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        int64_t value =
            addresses[i] ? read_constant(heap, addresses[i], bias) : published[i].otherwise;
        if (!value)
            return false;
        memcpy((char *)layout + published[i].member, &value, sizeof(value));
    }

    /* These are not published, or not always. */
    int64_t version = layout->major * 100 + layout->minor;
    if (!known(layout->code_deoptimization))
        layout->code_deoptimization = layout->major < 12 ? 16 : 8;
    layout->code_positions = layout->code_deoptimization + 8;
    layout->deoptimization_shared = layout->deoptimization_inlinings - 1;
    return layout->word_bytes == sizeof(uint64_t) && version >= OLDEST_VERSION &&
           version <= NEWEST_VERSION;
}

void v8_heap_clear(struct v8_heap *heap)
{
    FOR_EACH(ends, &heap->scripts)
        ARRAY_FREE(ends);
    ARRAY_FREE(&heap->scripts);
    map_free(&heap->script_index);
    map_free(&heap->functions);
    map_free(&heap->types);
}

bool v8_copy(const struct v8_heap *heap, uint64_t object, int64_t offset, void *to, size_t size)
{
    return v8_is_object(object) && process_read(heap->pid, object - 1 + offset, to, size) == size;
}

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset)
{
    uint64_t word;
    return v8_copy(heap, object, offset, &word, sizeof(word)) ? word : 0;
}

int64_t v8_type_of_map(struct v8_heap *heap, uint64_t map)
{
    int64_t type = map_get(&heap->types, map, 0);
    uint64_t words[2];
    if (known(type) || !v8_copy(heap, map, 0, words, sizeof(words)))
        return type;

    /* The map of maps is its own. */
    if (!words[0] || v8_field(heap, words[0], 0) != words[0])
        return UNKNOWN;
    type = (uint16_t)(words[1] >> 8 * (MAP_TYPE - sizeof(*words)));
    int64_t *slot = map_at(&heap->types, map, 0);
    return slot ? *slot = type : type;
}

static int64_t type_of(struct v8_heap *heap, uint64_t object)
{
    return v8_type_of_map(heap, v8_field(heap, object, 0));
}

static size_t string_length(struct v8_heap *heap, uint64_t string)
{
    int64_t type = type_of(heap, string);
    uint32_t length;
    return known(type) && type < STRING_TYPES &&
                   v8_copy(heap, string, STRING_LENGTH, &length, sizeof(length))
               ? length
               : 0;
}

/* Copies `count` UTF-16 units, from `first` on. `parts` counts down, as a torn string may loop. */
static bool read_units(struct v8_heap *heap, uint64_t string, size_t first, size_t count,
                       uint16_t *units, int *parts)
{
    int64_t type = type_of(heap, string);
    if (!count || !known(type) || type >= STRING_TYPES || --*parts < 0)
        return !count;

    int form = (int)type & STRING_FORM_MASK;
    uint64_t one = form == STRING_SEQUENTIAL ? 0 : v8_field(heap, string, STRING_BODY);
    uint64_t other = one && form != STRING_THIN ? v8_field(heap, string, STRING_BODY + 8) : 0;
    if (form == STRING_THIN || form == STRING_SLICED)
        return read_units(heap, one, first + v8_integer(other), count, units, parts);
    if (form == STRING_JOINED) {
        size_t length = string_length(heap, one);
        size_t early = (size_t)clamp64((int64_t)(length - first), 0, (int64_t)count);
        return read_units(heap, one, first, early, units, parts) &&
               read_units(heap, other, first + early - length, count - early, units + early, parts);
    }
    if (form == STRING_EXTERNAL && type & STRING_UNCACHED)
        return false;

    size_t width = type & STRING_ONE_BYTE ? 1 : 2;
    uint64_t data = form == STRING_EXTERNAL ? other : string - 1 + STRING_BODY;
    if (process_read(heap->pid, data + first * width, units, count * width) != count * width)
        return false;
    for (size_t i = count; width == 1 && i-- > 0;)
        units[i] = ((const uint8_t *)units)[i];
    return true;
}

/* Empty if it is no string. */
static void read_text(struct v8_heap *heap, uint64_t string, char text[TEXT_LIMIT])
{
    uint16_t units[TEXT_LIMIT];
    size_t count = min64((int64_t)string_length(heap, string), TEXT_LIMIT);
    bool whole = read_units(heap, string, 0, count, units, &(int){STRING_PART_LIMIT});
    name_from_units(units, whole ? count : 0, sizeof(*units), text, TEXT_LIMIT);
}

static void find_line_ends(struct v8_heap *heap, uint64_t source, size_t length, v8_line_ends *ends)
{
    uint16_t *units = length <= SOURCE_LIMIT ? malloc(length * sizeof(*units)) : NULL;
    bool whole = units && read_units(heap, source, 0, length, units, &(int){STRING_PART_LIMIT});
    for (size_t i = 0; whole && i <= length; i++) {
        if (i == length || units[i] == '\n')
            ARRAY_APPEND(ends, (uint32_t)i);
    }
    free(units);
}

/* V8 works out a script's lines only on demand, so we count them in its source. */
static int64_t line_at(struct v8_heap *heap, uint64_t source, uint64_t script_key, int64_t position)
{
    size_t length = string_length(heap, source);
    int64_t *index = length ? map_at(&heap->script_index, script_key, length) : NULL;
    if (!index || !known(position))
        return UNKNOWN;
    if (!known(*index)) {
        v8_line_ends *added = ARRAY_PUSH(&heap->scripts);
        if (!added)
            return UNKNOWN;
        *index = added - heap->scripts.items;
        find_line_ends(heap, source, length, added);
    }

    const v8_line_ends *ends = &heap->scripts.items[*index];
    size_t low = 0;
    for (size_t high = ends->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ends->items[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ends->count ? (int64_t)low + 1 : UNKNOWN;
}

/* Returns where the function starts in its source. Its name is the given one, or else V8's guess.
 */
static int64_t read_scope(struct v8_heap *heap, uint64_t scope, char name[TEXT_LIMIT])
{
    int64_t locals = v8_integer(v8_field(heap, scope, 8 + 8 * SCOPE_LOCAL_COUNT));
    int64_t first = heap->layout.scope_first_variable;
    int64_t index = first + (locals < SCOPE_LISTED_NAMES ? locals : 1) + locals;
    struct {
        uint64_t name;
        uint64_t slot;
        uint64_t guessed_name; /* Top-level code has none, so its position is here. */
        uint64_t position;
    } rest = {0};
    v8_copy(heap, scope, 8 + 8 * index, &rest, sizeof(rest));

    read_text(heap, rest.name, name);
    if (!*name)
        read_text(heap, rest.guessed_name, name);
    if (first > SCOPE_POSITION)
        return v8_integer(v8_field(heap, scope, 8 + 8 * SCOPE_POSITION));
    return v8_is_object(rest.guessed_name) ? v8_integer(rest.position) : 0;
}

static const struct frame *describe(struct v8_heap *heap, uint64_t scope, uint64_t script)
{
    struct {
        uint64_t map;
        uint64_t source;
        uint64_t name;
        uint64_t line_offset;
    } head;
    if (!v8_copy(heap, script, 0, &head, sizeof(head)) ||
        v8_type_of_map(heap, head.map) != heap->layout.type_script ||
        type_of(heap, scope) != heap->layout.type_scope)
        return NULL;

    char name[TEXT_LIMIT] = "";
    char url[TEXT_LIMIT] = "";
    int64_t position = read_scope(heap, scope, name);
    read_text(heap, head.name, url);
    const char *file = starts_with(url, "file://") ? url + strlen("file://") : url;
    int64_t line = line_at(heap, head.source, script ^ hash_bytes(url, strlen(url)), position);
    line += known(line) ? (int64_t)head.line_offset >> 32 : 0;

    /* Functions are told apart by their names. */
    if (!*name)
        snprintf(name, sizeof(name), "(anonymous %.200s:%" PRId64 ")",
                 *file ? basename(file) : "eval", max64(line, 1));
    return stacks_text_frame(heap->stacks, &(struct frame){name, .file = *file ? file : NULL,
                                                           .line = line, .kind = FRAME_JAVASCRIPT});
}

const struct frame *v8_function(struct v8_heap *heap, uint64_t shared)
{
    uint64_t words[16];
    size_t name_at = (size_t)heap->layout.shared_name / sizeof(*words);
    size_t script_at = name_at + SCRIPT_AFTER_NAME / sizeof(*words);
    if (script_at >= COUNT_OF(words) ||
        !v8_copy(heap, shared, 0, words, (script_at + 1) * sizeof(*words)) ||
        v8_type_of_map(heap, words[0]) != heap->layout.type_shared)
        return NULL;

    int64_t *slot = map_at(&heap->functions, shared, hash_pair(words[name_at], words[script_at]));
    if (slot && !known(*slot))
        *slot = (intptr_t)describe(heap, words[name_at], words[script_at]);
    return slot ? (const struct frame *)*slot : NULL;
}
