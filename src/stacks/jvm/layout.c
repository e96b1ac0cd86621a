#include "stacks/jvm/layout.h"

#include "base/hash.h"
#include "stacks/symbols.h"

#include <stdio.h>
#include <string.h>

enum {
    PAGE_BYTES = 4096,
    KEPT_PAGES = 64,
    ENTRY_LIMIT = 16384,
    NAME_BYTES = 96,
};

static const struct {
    int first;
    int last;
    const char *names[3];
} facts[] = {
#define FACT_ROW(identifier, first, last, ...) {first, last, {__VA_ARGS__}},
    JVM_FACTS(FACT_ROW)
#undef FACT_ROW
};

/* The tables and their thousands of names lie in a few pages. */
struct reader {
    int64_t pid;
    const struct mapping *library;
    struct jvm_layout *layout;
    struct map fact_of_name;
    struct {
        uint64_t address;
        char bytes[PAGE_BYTES];
    } pages[KEPT_PAGES];
};

static char byte_at(struct reader *reader, uint64_t address)
{
    uint64_t start = address - address % PAGE_BYTES;
    __auto_type page = &reader->pages[start / PAGE_BYTES % KEPT_PAGES];
    if (page->address != start && !process_read(reader->pid, start, page->bytes, PAGE_BYTES))
        memset(page->bytes, 0, PAGE_BYTES);
    page->address = start;
    return page->bytes[address - start];
}

static uint64_t word_at(struct reader *reader, uint64_t address)
{
    uint64_t word = 0;
    for (size_t i = 0; i < sizeof(word); i++)
        word |= (uint64_t)(uint8_t)byte_at(reader, address + i) << 8 * i;
    return word;
}

/* Copies the text that a pointer at `address` leads to, and returns its end. */
static char *copy_text(struct reader *reader, uint64_t address, char *to)
{
    uint64_t text = word_at(reader, address);
    size_t length = 0;
    while (text && length < NAME_BYTES - 1 && (to[length] = byte_at(reader, text + length)))
        length++;
    to[length] = '\0';
    return to + length;
}

static uint64_t variable(struct reader *reader, const char *name)
{
    uint64_t address = symbols_address(reader->library->module, name);
    return address ? word_at(reader, reader->library->bias + address) : 0;
}

static void note(struct reader *reader, const char *name, uint64_t value)
{
    int64_t fact = map_get(&reader->fact_of_name, hash_bytes(name, strlen(name)), 0);
    if (known(fact))
        reader->layout->facts[fact] = (int64_t)value;
}

static void read_fields(struct reader *reader)
{
    uint64_t entry = variable(reader, "gHotSpotVMStructs");
    uint64_t stride = variable(reader, "gHotSpotVMStructEntryArrayStride");
    uint64_t type = variable(reader, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field = variable(reader, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t is_static = variable(reader, "gHotSpotVMStructEntryIsStaticOffset");
    uint64_t offset = variable(reader, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address = variable(reader, "gHotSpotVMStructEntryAddressOffset");
    for (int i = 0; i < ENTRY_LIMIT && word_at(reader, entry + type); i++, entry += stride) {
        char name[2 * NAME_BYTES + 2];
        copy_text(reader, entry + field, stpcpy(copy_text(reader, entry + type, name), "::"));
        note(reader, name,
             word_at(reader, entry + (byte_at(reader, entry + is_static) ? address : offset)));
    }
}

static void read_types(struct reader *reader)
{
    uint64_t entry = variable(reader, "gHotSpotVMTypes");
    uint64_t stride = variable(reader, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type = variable(reader, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t size = variable(reader, "gHotSpotVMTypeEntrySizeOffset");
    for (int i = 0; i < ENTRY_LIMIT && word_at(reader, entry + type); i++, entry += stride) {
        char name[NAME_BYTES];
        copy_text(reader, entry + type, name);
        note(reader, name, word_at(reader, entry + size));
    }
}

static void read_options(struct reader *reader)
{
    const int64_t *at = reader->layout->facts;
    uint64_t entry = word_at(reader, at[JVM_FLAGS]);
    uint64_t count = word_at(reader, at[JVM_FLAG_COUNT]);
    for (uint64_t i = 0; i < count && i < ENTRY_LIMIT; i++, entry += at[JVM_FLAG_BYTES]) {
        char name[NAME_BYTES + sizeof("-XX:")];
        copy_text(reader, entry + at[JVM_FLAG_NAME], stpcpy(name, "-XX:"));
        note(reader, name, word_at(reader, entry + at[JVM_FLAG_ADDRESS]));
    }
}

static const char *find_fault(const struct jvm_layout *layout)
{
    char text[256];
    if (!known(layout->facts[JVM_VERSION]))
        return "its JVM is not HotSpot, or was built without the tables for debuggers";
    /* Java 8's calls itself 25. The name of this type is new in 11. */
    if (!known(layout->facts[JVM_FLAG_BYTES]) && layout->version <= NEWEST_JVM)
        return "its JVM is older than version 11";
    if (layout->version < OLDEST_JVM || layout->version > NEWEST_JVM) {
        snprintf(text, sizeof(text), "its JVM is of version %d, and Sojourn knows %d to %d",
                 layout->version, OLDEST_JVM, NEWEST_JVM);
        return module_text(text);
    }

    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (known(layout->facts[i]) || layout->version < facts[i].first ||
            layout->version > facts[i].last)
            continue;
        snprintf(text, sizeof(text), "its JVM, of version %d, does not publish %s", layout->version,
                 facts[i].names[0]);
        return module_text(text);
    }
    return NULL;
}

static bool index_facts(struct reader *reader)
{
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        reader->layout->facts[i] = UNKNOWN;
        for (size_t j = 0; j < COUNT_OF(facts[i].names) && facts[i].names[j]; j++) {
            const char *name = facts[i].names[j];
            if (!map_put(&reader->fact_of_name, hash_bytes(name, strlen(name)), 0, (int64_t)i))
                return false;
        }
    }
    return true;
}

bool jvm_layout_read(struct jvm_layout *layout, int64_t pid, const struct mapping *library,
                     const char **why_not)
{
    struct reader *reader = calloc(1, sizeof(*reader));
    if (!reader)
        return false;
    reader->pid = pid;
    reader->library = library;
    reader->layout = layout;

    bool is_read = index_facts(reader);
    if (is_read) {
        read_fields(reader);
        read_types(reader);
        read_options(reader);
        layout->version = (int32_t)word_at(reader, layout->facts[JVM_VERSION]);
    }
    map_free(&reader->fact_of_name);
    free(reader);

    /* A process that has ended meanwhile is not at fault. */
    if (!is_read || !process_read(pid, library->extent.start, &(char){0}, 1))
        return false;
    *why_not = find_fault(layout);
    return !*why_not;
}
