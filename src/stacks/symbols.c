#include "stacks/symbols.h"

#include "stacks/debug_files.h"
#include "stacks/go_tables.h"
#include "stacks/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    NAME_BYTES = 1024,
    SIZELESS_LIMIT_BYTES = 512,
};

/* Of aliases the plainest comes last, where a search ends: `read` after `__libc_read`. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    int order = extent_compare(a, b);
    if (!order)
        order = compare64((int64_t)strspn(b->name, "_"), (int64_t)strspn(a->name, "_"));
    if (!order)
        order = compare64((int64_t)strcspn(b->name, "@"), (int64_t)strcspn(a->name, "@"));
    return order ? order : strcmp(b->name, a->name);
}

/* Functions in assembler often have no size. Such a one runs up to whatever follows it. */
static void settle_sizeless(struct module *module)
{
    size_t kept = 0;
    FOR_EACH(symbol, &module->symbols) {
        struct extent *extent = &symbol->extent;
        if (extent->start == extent->end) {
            if (kept && extent_has(&module->symbols.items[kept - 1].extent, extent->start))
                continue;
            const struct extent *function = EXTENT_BEFORE(&module->functions, extent->start);
            const struct extent *next = function ? function + 1 : module->functions.items;
            extent->end = extent->start + SIZELESS_LIMIT_BYTES;
            if (extent_has(function, extent->start))
                extent->end = function->end;
            else if (next && next < module->functions.items + module->functions.count &&
                     next->start < extent->end)
                extent->end = next->start;
        }
        module->symbols.items[kept++] = *symbol;
    }
    module->symbols.count = kept;
}

static bool is_wanted(const char *name, const GElf_Sym *entry, GElf_Word section)
{
    if (!name || !*name || section == SHN_UNDEF || GELF_ST_TYPE(entry->st_info) == STT_TLS)
        return false;
    /* _init has no size, and would take in the PLT. */
    return entry->st_size ||
           (GELF_ST_TYPE(entry->st_info) == STT_FUNC && strcmp(name, "_init") != 0);
}

/* libdw's own lookup reads the whole table for each address. */
static void read_symbols(struct module *module)
{
    module->symbols_read = true;
    Dwfl *session;
    Dwfl_Module *reported = debug_files_open(module, false, &session);
    int count = reported ? dwfl_module_getsymtab(reported) : 0;
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(reported, i, &entry, &start, &section, NULL, NULL);
        size_t length = is_wanted(name, &entry, section) ? strnlen(name, SYMBOL_LIMIT_BYTES) : 0;
        char *copy = length ? module_allocate(length + 1) : NULL;
        if (copy)
            ARRAY_APPEND(&module->symbols,
                         {{start, start + entry.st_size}, memcpy(copy, name, length)});
    }
    dwfl_end(session);

    ARRAY_SORT(&module->symbols, compare_symbols);
    settle_sizeless(module);
}

static bool find_symbol(struct module *module, uint64_t address, struct symbol *found)
{
    struct go_function function;
    if (go_function_at(module->go, address, &function)) {
        *found = (struct symbol){function.extent, function.name};
        return true;
    }

    if (!module->symbols_read)
        read_symbols(module);
    const struct symbol *symbol = EXTENT_BEFORE(&module->symbols, address);
    if (symbol)
        *found = *symbol;
    return symbol && extent_has(&symbol->extent, address);
}

/* `symbol` must last. */
static const char *name_of(const struct module *module, const char *symbol, unsigned flags)
{
    static struct map names;
    int64_t *slot = map_at(&names, (uintptr_t)symbol, flags & SYMBOL_BRIEF);
    if (slot && known(*slot))
        return (const char *)*slot;

    /* Go's dots are no suffixes. */
    char name[NAME_BYTES];
    bool as_is = module->is_go && !name_is_mangled(symbol);
    if (!as_is)
        name_from_symbol(symbol, flags & SYMBOL_BRIEF, name, sizeof(name));
    const char *kept = module_text(as_is ? symbol : name);
    if (slot)
        *slot = (int64_t)kept;
    return kept;
}

bool symbols_extent(struct module *module, uint64_t address, struct extent *extent)
{
    struct symbol symbol;
    const struct extent *function = find_symbol(module, address, &symbol)
                                        ? &symbol.extent
                                        : EXTENT_BEFORE(&module->functions, address);
    if (!extent_has(function, address))
        return false;
    *extent = *function;
    return true;
}

const char *symbols_function(struct module *module, uint64_t address, unsigned flags)
{
    struct symbol symbol;
    bool found = find_symbol(module, address - (flags & SYMBOL_RETURN), &symbol);
    return found ? name_of(module, symbol.name, flags) : NULL;
}

size_t symbols_frames(struct module *module, uint64_t address, unsigned flags,
                      const struct frame *function, struct frame frames[INLINE_LIMIT])
{
    struct source_line lines[INLINE_LIMIT];
    address -= flags & SYMBOL_RETURN;
    size_t count = go_lines(module, address, lines);
    /* libc ends every stack, and unpacking its lines would add 100 ms to every run. */
    if (!count && !module_is_libc(module))
        count = source_lines(module, address, lines);

    *frames = *function;
    for (size_t i = 0; i < count; i++) {
        frames[i] = *function;
        frames[i].file = lines[i].line > 0 ? lines[i].file : NULL;
        frames[i].line = frames[i].file ? lines[i].line : UNKNOWN;
        if (i + 1 < count) {
            frames[i].function =
                name_of(module, lines[i].symbol ? lines[i].symbol : "[inlined]", flags);
            frames[i].offset = UNKNOWN;
            frames[i].kind = FRAME_INLINED;
        }
    }
    return count ? count : 1;
}

const char *symbols_variable(struct module *module, uint64_t address)
{
    struct symbol symbol;
    if (!find_symbol(module, address, &symbol))
        return NULL;
    const char *name = name_of(module, symbol.name, SYMBOL_BRIEF);
    if (address == symbol.extent.start)
        return name;
    char text[NAME_BYTES + 32];
    snprintf(text, sizeof(text), "%.*s+0x%" PRIx64, NAME_BYTES, name,
             address - symbol.extent.start);
    return module_text(text);
}

static uint64_t search_by_name(struct module *module, const char *name)
{
    if (!module->symbols_read)
        read_symbols(module);
    FOR_EACH(symbol, &module->symbols) {
        if (strcmp(symbol->name, name) == 0)
            return symbol->extent.start;
    }
    return 0;
}

uint64_t symbols_address(struct module *module, const char *name)
{
    static struct map addresses;
    int64_t *address = map_at(&addresses, (uintptr_t)module, (uintptr_t)name);
    if (address && !known(*address))
        *address = (int64_t)search_by_name(module, name);
    return address ? *address : 0;
}
