/* The layouts are those of pcHeader, _func, moduledata and inlinedCall in Go's runtime package. */
#include "stacks/go_tables.h"

#include "base/leb128.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    /* The words of a function's record. */
    FUNCTION_NAME = 1,
    FUNCTION_FRAME_SIZES = 4,
    FUNCTION_FILES,
    FUNCTION_LINES,
    FUNCTION_TABLE_COUNT,
    FUNCTION_UNIT,

    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    TABLE_OF_INLINING = 2,
    DATA_OF_INLINING = 3,

    /* The words of the runtime's description of the module. Later ones move between versions. */
    DESCRIPTION_TEXT = 22,
    DESCRIPTION_TYPES = 35,
    DESCRIPTION_WORDS = 48,
};

struct go_header {
    uint32_t magic;
    uint16_t zero;
    uint8_t quantum;
    uint8_t pointer_bytes;
    uint64_t function_count;
    uint64_t file_count;
    uint64_t text;
    /* Offsets from the header. */
    uint64_t names;
    uint64_t units;
    uint64_t files;
    uint64_t values;
    uint64_t functions;
};

struct go_tables {
    struct go_header header;
    uint64_t function_data; /* An address, or 0. */
    size_t size;
    uint8_t bytes[]; /* A NUL follows them. */
};

static uint32_t word_at(const struct go_tables *tables, uint64_t offset)
{
    uint32_t word = 0;
    if (offset <= tables->size - sizeof(word))
        memcpy(&word, tables->bytes + offset, sizeof(word));
    return word;
}

static uint32_t field(const struct go_tables *tables, const struct go_function *function,
                      uint64_t index)
{
    return word_at(tables, function->record + 4 * index);
}

/* The last word before the function's tables: it holds the flags, and how many data there are. */
static uint64_t last_field(const struct go_tables *tables)
{
    return tables->header.magic == MAGIC_1_18 ? 9 : 10;
}

static const char *text_at(const struct go_tables *tables, uint64_t offset)
{
    return offset < tables->size ? (const char *)tables->bytes + offset : NULL;
}

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && !strcmp(name, wanted))
            return section;
    }
    return NULL;
}

/* A section's bytes, to free; or NULL. */
static uint64_t *read_section(const struct module *module, Elf *elf, const char *name,
                              GElf_Shdr *header)
{
    if (!find_section(elf, name, header) || header->sh_size > (uint64_t)module->identity.size)
        return NULL;
    uint64_t *words = malloc(header->sh_size + 1);
    if (words)
        header->sh_size = module_read(module, header->sh_addr, words, header->sh_size);
    return words;
}

static bool is_header(const struct go_header *header, size_t size)
{
    return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zero &&
           header->pointer_bytes == 8 && header->functions < size &&
           header->function_count < (size - header->functions) / 8;
}

/* The system's linker leaves the tables somewhere inside a larger section. */
static struct go_tables *copy_tables(const struct module *module, Elf *elf, const char *name,
                                     uint64_t *address)
{
    GElf_Shdr section;
    uint64_t *words = read_section(module, elf, name, &section);
    struct go_tables *tables = NULL;
    for (size_t at = 0; words && at + sizeof(struct go_header) <= section.sh_size; at += 8) {
        const struct go_header *header = (const void *)(words + at / 8);
        size_t size = section.sh_size - at;
        if (!is_header(header, size) || !(tables = module_allocate(sizeof(*tables) + size + 1)))
            continue;
        *tables = (struct go_tables){.header = *header, .size = size};
        memcpy(tables->bytes, header, size);
        *address = section.sh_addr + at;
        break;
    }
    free(words);
    return tables;
}

/* The description begins with the tables' address. It has the data's after that of .rodata. */
static void read_description(const struct module *module, Elf *elf, const char *name,
                             uint64_t address, struct go_tables *tables)
{
    GElf_Shdr section;
    uint64_t constants = find_section(elf, ".rodata", &section) ? section.sh_addr : 0;
    uint64_t *words = read_section(module, elf, name, &section);
    for (size_t at = 0; words && at + DESCRIPTION_WORDS <= section.sh_size / 8; at++) {
        if (words[at] != address || words[at + 1] != address + tables->header.names)
            continue;
        tables->header.text = words[at + DESCRIPTION_TEXT];
        for (size_t i = DESCRIPTION_TYPES; i + 1 < DESCRIPTION_WORDS; i++) {
            if (words[at + i] == constants)
                tables->function_data = words[at + i + 1];
        }
    }
    free(words);
}

struct go_tables *go_tables_read(const struct module *module, Elf *elf)
{
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    struct go_tables *tables = NULL;
    uint64_t address = 0;
    for (size_t i = 0; !tables && i < COUNT_OF(names); i++)
        tables = copy_tables(module, elf, names[i], &address);
    if (!tables)
        return NULL;

    read_description(module, elf, ".go.module", address, tables);
    if (!tables->function_data)
        read_description(module, elf, ".noptrdata", address, tables);
    return tables->header.text ? tables : NULL;
}

bool go_function_at(const struct go_tables *tables, uint64_t address, struct go_function *function)
{
    if (!tables)
        return false;
    /* Pairs of a start and a record, and after them the end of the last. */
    const struct go_header *header = &tables->header;
    uint64_t low = 0;
    for (uint64_t high = header->function_count; low + 1 < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (header->text + word_at(tables, header->functions + 8 * middle) <= address)
            low = middle;
        else
            high = middle;
    }

    uint64_t pair = header->functions + 8 * low;
    function->extent.start = header->text + word_at(tables, pair);
    function->extent.end = header->text + word_at(tables, pair + 8);
    function->record = header->functions + word_at(tables, pair + 4);
    function->name = text_at(tables, header->names + field(tables, function, FUNCTION_NAME));
    uint32_t flags = field(tables, function, last_field(tables)) >> 8;
    function->is_root = flags & FLAG_TOP_FRAME;
    function->switches_stacks = flags & FLAG_WRITES_SP;
    /* C that Go's linker has placed is listed too, with no tables. */
    return function->name && extent_has(&function->extent, address) &&
           field(tables, function, FUNCTION_FRAME_SIZES);
}

/* A table is pairs of a change in the value and the length of code for which it holds. */
static int64_t value_at(const struct go_tables *tables, const struct go_function *function,
                        uint64_t index, uint64_t address)
{
    uint32_t table = field(tables, function, index);
    const uint8_t *at = (const uint8_t *)text_at(tables, tables->header.values + table);
    const uint8_t *end = tables->bytes + tables->size;
    int64_t value = -1;
    for (uint64_t pc = function->extent.start; table && at && at < end;) {
        uint32_t change = (uint32_t)leb128_take(&at, end);
        if (!change && pc != function->extent.start)
            break;
        value += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
        pc += (uint64_t)(uint32_t)leb128_take(&at, end) * tables->header.quantum;
        if (address < pc)
            return value;
    }
    return -1;
}

int64_t go_frame_bytes(const struct go_tables *tables, const struct go_function *function,
                       uint64_t address)
{
    return value_at(tables, function, FUNCTION_FRAME_SIZES, address);
}

static struct source_line line_at(const struct go_tables *tables,
                                  const struct go_function *function, uint64_t address)
{
    int64_t file = value_at(tables, function, FUNCTION_FILES, address);
    if (file < 0)
        return (struct source_line){0};
    uint64_t listed = tables->header.units + 4 * (field(tables, function, FUNCTION_UNIT) + file);
    return (struct source_line){
        .file = text_at(tables, tables->header.files + word_at(tables, listed)),
        .line = (int)value_at(tables, function, FUNCTION_LINES, address),
    };
}

/* Names the inlined function, and moves the address to one that stands for its call. */
static const char *leave_inlined(const struct module *module, const struct go_function *function,
                                 int64_t index, uint64_t *address)
{
    const struct go_tables *tables = module->go;
    uint64_t data = last_field(tables) + 1 + field(tables, function, FUNCTION_TABLE_COUNT);
    uint64_t calls = tables->function_data + field(tables, function, data + DATA_OF_INLINING);
    bool old = tables->header.magic == MAGIC_1_18;
    uint64_t at = calls + (old ? 20 * (uint64_t)index + 12 : 16 * (uint64_t)index + 4);
    struct {
        uint32_t name;
        uint32_t caller;
    } call;
    if (!tables->function_data || module_read(module, at, &call, sizeof(call)) != sizeof(call))
        return NULL;

    *address = function->extent.start + call.caller;
    const char *name = text_at(tables, tables->header.names + call.name);
    return extent_has(&function->extent, *address) ? name : NULL;
}

size_t go_lines(const struct module *module, uint64_t address,
                struct source_line lines[INLINE_LIMIT])
{
    const struct go_tables *tables = module->go;
    struct go_function function;
    if (!go_function_at(tables, address, &function))
        return 0;

    bool inlines = field(tables, &function, FUNCTION_TABLE_COUNT) > TABLE_OF_INLINING;
    uint64_t table = last_field(tables) + 1 + TABLE_OF_INLINING;
    for (size_t count = 0; count < INLINE_LIMIT; count++) {
        lines[count] = line_at(tables, &function, address);
        int64_t index = inlines ? value_at(tables, &function, table, address) : -1;
        lines[count].symbol =
            index < 0 ? function.name : leave_inlined(module, &function, index, &address);
        if (!lines[count].symbol || index < 0)
            return lines[count].symbol ? count + 1 : 0;
    }
    return 0;
}
