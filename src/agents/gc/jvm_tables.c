#include "agents/gc/jvm_tables.h"

#include "base/macros.h"

#include <string.h>

static uint64_t variable(jvm_symbol_finder *find, const char *name)
{
    const uint64_t *value = find(name);
    return value ? *value : 0;
}

static uint64_t word_at(uint64_t address)
{
    return *(const uint64_t *)address;
}

static bool is_text(uint64_t address, const char *text)
{
    return word_at(address) && strcmp((const char *)word_at(address), text) == 0;
}

/* A field's offset, or its address if it is static. UNKNOWN if there is none. */
static int64_t find_field(jvm_symbol_finder *find, const char *type, const char *field)
{
    uint64_t entry = variable(find, "gHotSpotVMStructs");
    uint64_t stride = variable(find, "gHotSpotVMStructEntryArrayStride");
    uint64_t type_at = variable(find, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_at = variable(find, "gHotSpotVMStructEntryFieldNameOffset");
    for (; entry && stride && word_at(entry + type_at); entry += stride) {
        if (!is_text(entry + type_at, type) || !is_text(entry + field_at, field))
            continue;
        bool is_static =
            *(int32_t *)(entry + variable(find, "gHotSpotVMStructEntryIsStaticOffset"));
        return (int64_t)word_at(entry + variable(find, is_static
                                                           ? "gHotSpotVMStructEntryAddressOffset"
                                                           : "gHotSpotVMStructEntryOffsetOffset"));
    }
    return UNKNOWN;
}

static uint64_t find_size(jvm_symbol_finder *find, const char *type)
{
    uint64_t entry = variable(find, "gHotSpotVMTypes");
    uint64_t stride = variable(find, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type_at = variable(find, "gHotSpotVMTypeEntryTypeNameOffset");
    for (; entry && stride && word_at(entry + type_at); entry += stride) {
        if (is_text(entry + type_at, type))
            return word_at(entry + variable(find, "gHotSpotVMTypeEntrySizeOffset"));
    }
    return 0;
}

/*
 * This changes the default of -XX:DebugNonSafepoints, which the user's own option still overrides.
 * Giving it as an option would unlock the diagnostic ones. JVMTI's code events turn it on too, but
 * any JVMTI environment slows virtual threads down.
 */
void jvm_ask_for_exact_lines(jvm_symbol_finder *find)
{
    int64_t flags = find_field(find, "JVMFlag", "flags");
    int64_t count = find_field(find, "JVMFlag", "numFlags");
    int64_t name_at = find_field(find, "JVMFlag", "_name");
    int64_t value_at = find_field(find, "JVMFlag", "_addr");
    uint64_t size = find_size(find, "JVMFlag");
    if (!known(flags) || !known(count) || !known(name_at) || !known(value_at) || !size)
        return;

    for (uint64_t i = 0; word_at(flags) && i < word_at(count); i++) {
        uint64_t flag = word_at(flags) + i * size;
        if (is_text(flag + name_at, "DebugNonSafepoints") && word_at(flag + value_at))
            *(bool *)word_at(flag + value_at) = true;
    }
}

void jvm_hide_option(jvm_symbol_finder *find, const char *option)
{
    int64_t list_at = find_field(find, "Arguments", "_jvm_args_array");
    int64_t count_at = find_field(find, "Arguments", "_num_jvm_args");
    if (!known(list_at) || !known(count_at))
        return;

    /* Those of _JAVA_OPTIONS follow ours. A reader finds a valid text in each place throughout. */
    const char **list = (const char **)word_at(list_at);
    int *count = (int *)count_at;
    int kept = 0;
    for (int i = 0; i < *count; i++) {
        if (strcmp(list[i], option) != 0)
            list[kept++] = list[i];
    }
    *count = kept;
}
