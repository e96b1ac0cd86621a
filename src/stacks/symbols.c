#include "stacks/symbols.h"

#include "base/map.h"
#include "base/pool.h"
#include "stacks/symbols_names.h"
#include "stacks/symbols_source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAME_BYTES = 512,
    BUILD_ID_BYTES = 64
};

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name;
};

struct known_places {
    size_t count;
    struct place places[];
};

struct symbol_file {
    const char *name;
    const char *problem;
    Dwfl_Module *module; /* NULL if there is a problem. */
    bool symbols_read;
    ARRAY(struct symbol) symbols;
    struct source_index source;
    struct map places; /* By address and flags. */
};

static struct pool pool;
static struct map files; /* By path and build id. */

static const char *keep(const char *text)
{
    const char *kept = pool_intern(&pool, text, PATH_MAX);
    return kept ? kept : "";
}

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr address;
    char text[2 * BUILD_ID_BYTES + 1] = "";
    int count = libdw.dwfl_module_build_id(module, &bytes, &address);
    for (int i = 0; i < count && i < BUILD_ID_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return strncmp(text, wanted, strlen(wanted)) == 0;
}

/* Returns the problem, or NULL. */
static const char *open_module(struct symbol_file *file, const char *path, const char *build_id)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return "it is gone";
    Dwfl *session = libdw_begin();
    if (!session)
        return "libdw.so.1 is not installed";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    Dwfl_Module *module =
        descriptor < 0 ? NULL : libdw.dwfl_report_elf(session, path, path, descriptor, 0, true);
    libdw.dwfl_report_end(session, NULL, NULL);
    if (module && has_build_id(module, build_id)) {
        file->module = module;
        return NULL;
    }
    if (!module && descriptor >= 0)
        close(descriptor);
    libdw.dwfl_end(session);
    return module ? "it has changed since" : "it cannot be read";
}

struct symbol_file *symbols_file(const char *path, const char *build_id)
{
    path = keep(path);
    build_id = keep(build_id ? build_id : "");
    int64_t *slot = map_at(&files, (uintptr_t)path, (uintptr_t)build_id);
    if (slot && known(*slot))
        return (struct symbol_file *)*slot;
    struct symbol_file *file = slot ? pool_allocate(&pool, sizeof(*file)) : NULL;
    if (!file)
        return NULL;
    file->name = basename(path);
    file->problem = open_module(file, path, build_id);
    *slot = (int64_t)file;
    return file;
}

const char *symbols_problem(const struct symbol_file *file)
{
    return file->problem;
}

Dwfl_Module *symbols_module(const struct symbol_file *file)
{
    return file->module;
}

uint64_t symbols_address_at(const struct symbol_file *file, uint64_t offset)
{
    GElf_Addr bias;
    GElf_Phdr header;
    Elf *elf = file->module ? libdw.dwfl_module_getelf(file->module, &bias) : NULL;
    for (int i = 0; elf && libdw.gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && offset - header.p_offset < header.p_filesz)
            return offset - header.p_offset + header.p_vaddr;
    }
    return offset;
}

/* Of aliases the plainest comes last, where the search ends: `read` after `__libc_read`. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    int order = compare64((int64_t)strspn(b->name, "_"), (int64_t)strspn(a->name, "_"));
    return order ? order
                 : compare64((int64_t)strcspn(b->name, "@"), (int64_t)strcspn(a->name, "@"));
}

/* libdw's own lookup reads the whole table for each address. */
static void read_symbols(struct symbol_file *file)
{
    file->symbols_read = true;
    int count = file->module ? libdw.dwfl_module_getsymtab(file->module) : 0;
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            libdw.dwfl_module_getsym_info(file->module, i, &entry, &start, &section, NULL, NULL);
        if (!name || !*name || !entry.st_size || section == SHN_UNDEF ||
            GELF_ST_TYPE(entry.st_info) == STT_TLS)
            continue;
        struct symbol *symbol = ARRAY_PUSH(&file->symbols);
        if (symbol)
            *symbol = (struct symbol){start, entry.st_size, name};
    }
    ARRAY_SORT(&file->symbols, compare_symbols);
}

static const struct symbol *symbol_at(struct symbol_file *file, uint64_t address)
{
    if (!file->symbols_read)
        read_symbols(file);
    size_t low = 0;
    for (size_t high = file->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (file->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct symbol *symbol = low ? &file->symbols.items[low - 1] : NULL;
    return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

static struct place make_place(const char *name, uint64_t offset, const struct source_line *line)
{
    char text[NAME_BYTES + NAME_MAX + 64];
    int length = snprintf(text, sizeof(text), "%.*s", NAME_BYTES, name);
    if (offset)
        length += snprintf(text + length, sizeof(text) - length, "+0x%" PRIx64, offset);
    if (line->file && line->line > 0)
        snprintf(text + length, sizeof(text) - length, " (%.*s:%d)", NAME_MAX, basename(line->file),
                 line->line);
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' '; /* A stack is a place a line. */
    return (struct place){keep(name), keep(text)};
}

static struct known_places *find_places(struct symbol_file *file, uint64_t address, unsigned flags)
{
    uint64_t inside = address - (flags & PLACE_RETURN ? 1 : 0);
    struct source_line lines[INLINE_LIMIT] = {0};
    size_t count = 0;
    if (file->module && !(flags & PLACE_NO_LINES))
        count = source_lines(&file->source, file->module, inside, lines);
    count += !count;
    struct known_places *found =
        pool_allocate(&pool, sizeof(*found) + count * sizeof(*found->places));
    if (!found)
        return NULL;
    found->count = count;
    const struct symbol *symbol = symbol_at(file, inside);
    for (size_t i = 0; i < count; i++) {
        bool outermost = i + 1 == count;
        const char *mangled = outermost && symbol ? symbol->name : lines[i].symbol;
        char name[NAME_BYTES];
        if (mangled)
            name_from_symbol(mangled, name, sizeof(name));
        uint64_t offset = outermost && symbol ? address - symbol->start : 0;
        found->places[i] = mangled ? make_place(name, offset, &lines[i])
                                   : make_place(file->name, address, &lines[i]);
    }
    return found;
}

size_t symbols_places(struct symbol_file *file, uint64_t address, unsigned flags,
                      const struct place **places)
{
    int64_t *slot = map_at(&file->places, address, flags);
    if (!slot)
        return 0;
    struct known_places *found =
        known(*slot) ? (struct known_places *)*slot : find_places(file, address, flags);
    if (!found)
        return 0;
    *slot = (int64_t)found;
    *places = found->places;
    return found->count;
}

const char *symbols_variable(struct symbol_file *file, uint64_t address)
{
    const struct symbol *symbol = symbol_at(file, address);
    if (!symbol)
        return NULL;
    char name[NAME_BYTES];
    name_from_symbol(symbol->name, name, sizeof(name));
    return make_place(name, address - symbol->start, &(struct source_line){0}).text;
}
