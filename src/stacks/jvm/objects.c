/* Objects in the JVM's heap. The collector may move one as it is read, so classes are checked. */
#include "stacks/jvm/jvm.h"

#include "stacks/names.h"

#include <string.h>

enum {
    MARK_BYTES = 8,
    COMPACT_CLASS_SHIFT = 42,
    COLOUR_SHIFT = 12,
    COLOUR_BITS = 16,
    STRING_LIMIT = JAVA_NAME_BYTES / 4, /* In characters. */
};

static bool option(const struct jvm *jvm, enum jvm_fact fact)
{
    return jvm_static(jvm, fact, 1);
}

static uint64_t widen(const struct jvm *jvm, uint64_t narrow, enum jvm_fact base,
                      enum jvm_fact shift)
{
    return narrow ? jvm_static(jvm, base, 8) + (narrow << jvm_static(jvm, shift, 4) % 32) : 0;
}

/* Generational ZGC keeps a colour below the address. On x86-64 the two overlap, by the colour. */
static uint64_t without_colour(const struct jvm *jvm, uint64_t pointer)
{
    if (!option(jvm, JVM_ZGC) ||
        (jvm->layout.version < SINCE_ONLY_GENERATIONAL_ZGC && !option(jvm, JVM_GENERATIONAL_ZGC)))
        return pointer;
    if (REGISTER_SP != X86_SP)
        return pointer >> COLOUR_BITS;
    return pointer >> (COLOUR_SHIFT + __builtin_ffs((int)(pointer >> COLOUR_SHIFT & 0xf)));
}

uint64_t jvm_class_of(const struct jvm *jvm, uint64_t object)
{
    if (!object)
        return 0;
    if (!option(jvm, JVM_NARROW_CLASSES))
        return jvm_read(jvm, object + MARK_BYTES, 8);
    uint64_t narrow = option(jvm, JVM_COMPACT_HEADERS)
                          ? jvm_read(jvm, object, MARK_BYTES) >> COMPACT_CLASS_SHIFT
                          : jvm_read(jvm, object + MARK_BYTES, 4);
    return widen(jvm, narrow, JVM_CLASS_BASE, JVM_CLASS_SHIFT);
}

uint64_t jvm_handled_object(const struct jvm *jvm, uint64_t base, enum jvm_fact field)
{
    uint64_t pointer = jvm_pointer(jvm, base, field);
    if (!pointer || jvm->layout.version < SINCE_HANDLES)
        return pointer;
    return without_colour(jvm, jvm_read(jvm, pointer, 8));
}

uint64_t jvm_member(struct jvm *jvm, uint64_t object, const char *name, size_t size)
{
    uint64_t offset = jvm_field_offset(jvm, jvm_class_of(jvm, object), name);
    return offset ? jvm_read(jvm, object + offset, size) : 0;
}

uint64_t jvm_object_member(struct jvm *jvm, uint64_t object, const char *name)
{
    if (option(jvm, JVM_NARROW_OOPS))
        return widen(jvm, jvm_member(jvm, object, name, 4), JVM_OOP_BASE, JVM_OOP_SHIFT);
    return without_colour(jvm, jvm_member(jvm, object, name, 8));
}

bool jvm_string(struct jvm *jvm, uint64_t string, char text[JAVA_NAME_BYTES])
{
    uint64_t array = jvm_object_member(jvm, string, "value");
    if (!jvm_class_name(jvm, jvm_class_of(jvm, array), text) || strcmp(text, "[B") != 0)
        return false;

    uint64_t length_at = MARK_BYTES;
    if (!option(jvm, JVM_COMPACT_HEADERS))
        length_at += option(jvm, JVM_NARROW_CLASSES) ? 4 : 8;
    uint64_t data_at = length_at + 4;
    if (jvm->layout.version < SINCE_TIGHT_ARRAYS)
        data_at += data_at % 8;

    uint8_t bytes[2 * STRING_LIMIT];
    bool is_wide = jvm_member(jvm, string, "coder", 1);
    size_t size = min64((int64_t)jvm_read(jvm, array + length_at, 4), STRING_LIMIT << is_wide);
    size = process_read(jvm->pid, array + data_at, bytes, size);
    name_from_units(bytes, size >> is_wide, 1 + is_wide, text, JAVA_NAME_BYTES);
    return *text;
}
