/* A unit's entries and lines are read only once an address falls in it. */
#include "stacks/source.h"

#include "stacks/debug_files.h"

#include <dwarf.h>

enum {
    NESTING_LIMIT = 128
};

/* A stretch of code, and the unit or function that it is part of. */
struct stretch {
    struct extent extent;
    Dwarf_Die die;
    struct unit *unit;
};

typedef ARRAY(struct stretch) stretches;

struct unit {
    bool read;
    stretches functions;
};

struct source_index {
    Dwfl *session;
    Dwarf_Addr bias;
    stretches units;
};

static void add_stretches(stretches *list, Dwarf_Die *die, struct unit *unit)
{
    Dwarf_Addr base;
    struct stretch found = {.die = *die, .unit = unit};
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(die, at, &base, &found.extent.start, &found.extent.end)) > 0;) {
        /* The linker leaves code that it discarded at address 0. */
        bool is_real = found.extent.start > 1 && found.extent.start < found.extent.end;
        if (is_real)
            ARRAY_APPEND(list, found);
    }
}

/* libdw's own lookup needs .debug_aranges, which clang does not write. */
static struct source_index *read_units(struct module *module)
{
    struct source_index *index = module_allocate(sizeof(*index));
    Dwfl_Module *reported = index ? debug_files_open(module, true, &index->session) : NULL;
    Dwarf *dwarf = reported ? dwfl_module_getdwarf(reported, &index->bias) : NULL;
    if (index && !dwarf) {
        dwfl_end(index->session);
        index->session = NULL;
    }

    Dwarf_Die die;
    for (Dwarf_CU *each = NULL;
         dwarf && dwarf_get_units(dwarf, each, &each, NULL, NULL, &die, NULL) == 0;) {
        struct unit *unit = die.addr ? module_allocate(sizeof(*unit)) : NULL;
        if (unit)
            add_stretches(&index->units, &die, unit);
    }
    if (index)
        ARRAY_SORT(&index->units, extent_compare);
    return index;
}

/* A function can be defined inside one that does not cover it, as lambdas and OpenMP bodies are. */
static void find_functions(struct unit *unit, Dwarf_Die *parent, int nesting)
{
    Dwarf_Die die;
    if (nesting == NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram)
            add_stretches(&unit->functions, &die, unit);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
            tag == DW_TAG_module || tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            find_functions(unit, &die, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void read_functions(const struct stretch *stretch)
{
    Dwarf_Die whole = stretch->die;
    Dwarf_Die split;
    uint8_t type;
    if (dwarf_cu_info(whole.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr)
        whole = split;

    stretch->unit->read = true;
    find_functions(stretch->unit, &whole, 0);
    ARRAY_SORT(&stretch->unit->functions, extent_compare);
}

/* Moves `scope` to the function that is inlined in it at the address. */
static bool enter_inlined(Dwarf_Die *scope, Dwarf_Addr address, int nesting)
{
    Dwarf_Die die;
    if (nesting == NESTING_LIMIT || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        Dwarf_Die inner = die;
        if (tag == DW_TAG_inlined_subroutine
                ? dwarf_haspc(&die, address) > 0
                : tag == DW_TAG_lexical_block && enter_inlined(&inner, address, nesting + 1)) {
            *scope = inner;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return symbol ? symbol : dwarf_diename(function);
}

static struct source_line call_of(Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    Dwarf_Die unit;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
        dwarf_getsrcfiles(dwarf_diecu(inlined, &unit, NULL, NULL), &files, NULL))
        return (struct source_line){0};
    return (struct source_line){NULL, dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

static size_t lines_in_unit(const struct stretch *stretch, Dwarf_Addr address,
                            struct source_line *lines)
{
    Dwarf_Die unit = stretch->die;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    if (!row)
        return 0;
    lines[0] = (struct source_line){.file = dwarf_linesrc(row, NULL, NULL)};
    dwarf_lineno(row, &lines[0].line);

    if (!stretch->unit->read)
        read_functions(stretch);
    const struct stretch *function = EXTENT_BEFORE(&stretch->unit->functions, address);
    if (!function || !extent_has(&function->extent, address))
        return 1;

    Dwarf_Die scopes[INLINE_LIMIT] = {function->die}; /* Outermost first. */
    size_t count = 1;
    for (Dwarf_Die scope = *scopes; count < INLINE_LIMIT && enter_inlined(&scope, address, 0);)
        scopes[count++] = scope;
    for (size_t i = 0; i < count; i++) {
        lines[i].symbol = symbol_of(&scopes[count - 1 - i]);
        if (i + 1 < count)
            lines[i + 1] = call_of(&scopes[count - 1 - i]);
    }
    return count;
}

size_t source_lines(struct module *module, uint64_t address, struct source_line lines[INLINE_LIMIT])
{
    if (!module->source && !(module->source = read_units(module)))
        return 0;
    address -= module->source->bias;
    const struct stretch *unit = EXTENT_BEFORE(&module->source->units, address);
    return unit && extent_has(&unit->extent, address) ? lines_in_unit(unit, address, lines) : 0;
}
