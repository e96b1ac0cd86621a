/* The JVM's descriptions of classes: their names, methods, lines and fields. */
#include "stacks/jvm/jvm.h"

#include "model/records/stack.h"

#include <stdio.h>
#include <string.h>

/* A class can be unloaded, and another take its place. */
#define METHOD_TRUSTED_NS (500 * NS_PER_MS)

enum {
    HAS_LINES = 1,
    LONG_LINE_STEP = 0xff,
    LINE_LIMIT = 65536,
    FIELD_LIMIT = 1024,
    ANCESTOR_LIMIT = 32,
    ARRAY_DATA_AT = 4,
    FIELD_HAS_INITIALIZER = 1,
    FIELD_IS_GENERIC = 4,
    FIELD_IS_CONTENDED = 16,
    FIELD_TAG_BITS = 2,
};

static uint8_t stream_byte(struct byte_stream *stream)
{
    if (stream->next == stream->count) {
        stream->next = 0;
        stream->count =
            process_read(stream->jvm->pid, stream->address, stream->bytes, sizeof(stream->bytes));
        stream->address += stream->count;
    }
    return stream->count ? stream->bytes[stream->next++] : 0;
}

/* Pack200's UNSIGNED5: a byte from 192 up says that more follow, each worth 64 times as much. */
uint32_t stream_number(struct byte_stream *stream)
{
    uint32_t skipped = stream->jvm->layout.version >= SINCE_NUMBERS_SKIP_0;
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = stream_byte(stream);
        sum += (byte - skipped) << 6 * i;
        if (byte < 192)
            break;
    }
    return sum;
}

static uint32_t stream_difference(struct byte_stream *stream)
{
    uint32_t number = stream_number(stream);
    return number >> 1 ^ -(number & 1);
}

static bool read_symbol(const struct jvm *jvm, uint64_t symbol, char text[JAVA_NAME_BYTES])
{
    char bytes[JAVA_NAME_BYTES];
    size_t size = process_read(jvm->pid, symbol, bytes, sizeof(bytes) - 1);
    size_t start = jvm->layout.facts[JVM_SYMBOL_TEXT];
    size_t length_at = jvm->layout.facts[JVM_SYMBOL_LENGTH];
    uint16_t length;
    *text = '\0';
    if (size <= start || length_at + sizeof(length) > start)
        return false;

    memcpy(&length, bytes + length_at, sizeof(length));
    length = min64(length, (int64_t)(size - start));
    for (size_t i = 0; i < length; i++) {
        if ((uint8_t)bytes[start + i] < ' ')
            return false;
    }
    *(char *)mempcpy(text, bytes + start, length) = '\0';
    return length;
}

static bool read_pool_symbol(const struct jvm *jvm, uint64_t pool, uint64_t index,
                             char text[JAVA_NAME_BYTES])
{
    uint64_t entry = pool + jvm->layout.facts[JVM_POOL_BYTES] + index * sizeof(uint64_t);
    return index && read_symbol(jvm, jvm_read(jvm, entry, sizeof(uint64_t)), text);
}

bool jvm_class_name(const struct jvm *jvm, uint64_t class, char name[JAVA_NAME_BYTES])
{
    if (!read_symbol(jvm, jvm_pointer(jvm, class, JVM_CLASS_NAME), name))
        return false;

    /* A hidden class has its address in its name, which would differ from run to run. */
    char *address = strstr(name, "+0x");
    if (address)
        *address = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return true;
}

/* The table is of steps from one entry to the next, which need not be in order. */
static int64_t find_line(const struct jvm *jvm, uint64_t table, uint64_t wanted)
{
    struct byte_stream stream = {jvm, table};
    uint32_t index = 0;
    uint32_t line = 0;
    uint32_t best_index = 0;
    int64_t best_line = UNKNOWN;
    uint8_t step;
    for (int i = 0; i < LINE_LIMIT && (step = stream_byte(&stream)); i++) {
        index += step == LONG_LINE_STEP ? stream_difference(&stream) : step >> 3U;
        line += step == LONG_LINE_STEP ? stream_difference(&stream) : step & 7U;
        if (index <= wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line;
}

static const struct frame *read_method(const struct jvm *jvm, uint64_t method, uint64_t position)
{
    uint64_t body = jvm_pointer(jvm, method, JVM_METHOD_BODY);
    uint64_t pool = jvm_pointer(jvm, body, JVM_BODY_POOL);
    uint64_t class = jvm_pointer(jvm, pool, JVM_POOL_CLASS);
    char function[2 * JAVA_NAME_BYTES];
    if (!class || !jvm_class_name(jvm, class, function))
        return NULL;
    char *name = stpcpy(function + strlen(function), ".");
    if (!read_pool_symbol(jvm, pool, jvm_field(jvm, body, JVM_BODY_NAME, 2), name))
        return NULL;

    char file[JAVA_NAME_BYTES];
    uint64_t source =
        jvm_field(jvm, pool, JVM_POOL_SOURCE, 2) | jvm_field(jvm, class, JVM_CLASS_SOURCE, 2);
    struct frame frame = {function, .line = UNKNOWN, .kind = FRAME_JAVA};
    frame.file = read_pool_symbol(jvm, pool, source, file) ? file : NULL;

    uint64_t code = body + jvm->layout.facts[JVM_BODY_BYTES];
    uint64_t code_bytes = jvm_field(jvm, body, JVM_BODY_CODE_BYTES, 2);
    uint64_t index = position >= code ? position - code : position;
    if (index < code_bytes && (jvm_field(jvm, body, JVM_BODY_FLAGS, 1) & HAS_LINES))
        frame.line = find_line(jvm, code + code_bytes, index);
    return index < code_bytes || !code_bytes ? stacks_text_frame(jvm->stacks, &frame) : NULL;
}

const struct frame *jvm_method_frame(struct jvm *jvm, uint64_t method, uint64_t position)
{
    if (jvm->methods.count > JVM_CACHE_LIMIT) {
        ARRAY_FREE(&jvm->methods);
        map_free(&jvm->method_of_position);
    }
    int64_t index = ARRAY_INTERN(&jvm->methods, &jvm->method_of_position, method, position, {0});
    if (!known(index))
        return NULL;

    struct method_site *site = &jvm->methods.items[index];
    if (!site->frame || jvm->now_ns - site->checked_ns > METHOD_TRUSTED_NS) {
        /* The last samples are read when the process has gone. */
        const struct frame *frame = read_method(jvm, method, position);
        site->frame = frame || jvm_static(jvm, JVM_VERSION, 1) ? frame : site->frame;
        site->checked_ns = jvm->now_ns;
    }
    return site->frame;
}

static bool is_named(const struct jvm *jvm, uint64_t class, uint64_t index, const char *name)
{
    char text[JAVA_NAME_BYTES];
    return read_pool_symbol(jvm, jvm_pointer(jvm, class, JVM_CLASS_POOL), index, text) &&
           strcmp(text, name) == 0;
}

static uint64_t search_field_array(const struct jvm *jvm, uint64_t class, const char *name)
{
    struct {
        uint16_t access, name, signature, initializer, offset[2];
    } field;
    uint64_t address = jvm_pointer(jvm, class, JVM_CLASS_FIELDS) + ARRAY_DATA_AT;
    uint64_t count = jvm_field(jvm, class, JVM_CLASS_FIELD_COUNT, 2);
    for (uint64_t i = 0; i < count && i < FIELD_LIMIT; i++, address += sizeof(field)) {
        if (process_read(jvm->pid, address, &field, sizeof(field)) == sizeof(field) &&
            is_named(jvm, class, field.name, name))
            return ((uint32_t)field.offset[1] << 16 | field.offset[0]) >> FIELD_TAG_BITS;
    }
    return 0;
}

static uint64_t search_field_stream(const struct jvm *jvm, uint64_t class, const char *name)
{
    struct byte_stream stream = {jvm,
                                 jvm_pointer(jvm, class, JVM_CLASS_FIELD_STREAM) + ARRAY_DATA_AT};
    uint32_t count = stream_number(&stream);
    stream_number(&stream); /* Of those that the JVM has added. */
    for (uint32_t i = 0; i < count && i < FIELD_LIMIT; i++) {
        uint32_t index = stream_number(&stream);
        stream_number(&stream); /* Its signature. */
        uint32_t offset = stream_number(&stream);
        stream_number(&stream); /* Its access. */
        uint32_t flags = stream_number(&stream);
        if (is_named(jvm, class, index, name))
            return offset;

        flags &= FIELD_HAS_INITIALIZER | FIELD_IS_GENERIC | FIELD_IS_CONTENDED;
        for (; flags; flags &= flags - 1)
            stream_number(&stream);
    }
    return 0;
}

uint64_t jvm_field_offset(struct jvm *jvm, uint64_t class, const char *name)
{
    if (jvm->field_offsets.count > JVM_CACHE_LIMIT)
        map_free(&jvm->field_offsets);
    int64_t *offset = class ? map_at(&jvm->field_offsets, class, (uintptr_t)name) : NULL;
    if (!offset || known(*offset))
        return offset ? *offset : 0;

    /* The oldest ancestor's counts: a subclass of Thread may have a `name` of its own. */
    *offset = 0;
    for (int i = 0; class && i < ANCESTOR_LIMIT; i++) {
        uint64_t found = known(jvm->layout.facts[JVM_CLASS_FIELD_STREAM])
                             ? search_field_stream(jvm, class, name)
                             : search_field_array(jvm, class, name);
        *offset = found ? (int64_t)found : *offset;
        class = jvm_pointer(jvm, class, JVM_CLASS_SUPER);
    }
    return *offset;
}
