#include "stacks/symbols_source.h"

#include <dwarf.h>

enum {
    NESTING_LIMIT = 128
};

struct source_range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die unit;
};

/* libdw's own lookup needs .debug_aranges, which clang does not write. */
static void read_units(struct source_index *index, Dwfl_Module *module)
{
    index->read = true;
    for (Dwarf_Die *unit = NULL; (unit = libdw.dwfl_module_nextcu(module, unit, &index->bias));) {
        Dwarf_Addr base;
        struct source_range range = {.unit = *unit};
        for (ptrdiff_t at = 0;
             (at = libdw.dwarf_ranges(unit, at, &base, &range.start, &range.end)) > 0;) {
            /* The linker leaves code that it discarded at address 0. */
            struct source_range *kept = range.start > 1 ? ARRAY_PUSH(&index->units) : NULL;
            if (kept)
                *kept = range;
        }
    }
}

struct scopes {
    Dwarf_Addr address;
    size_t count;
    Dwarf_Die functions[INLINE_LIMIT]; /* Outermost first. */
};

/* A function can be defined inside one that does not cover it, as lambdas and OpenMP bodies are. */
static bool find_scopes(struct scopes *scopes, Dwarf_Die *parent, int nesting)
{
    Dwarf_Die die;
    if (nesting == NESTING_LIMIT || libdw.dwarf_child(parent, &die) != 0)
        return false;
    do {
        int tag = libdw.dwarf_tag(&die);
        bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (function && libdw.dwarf_haspc(&die, scopes->address) > 0) {
            scopes->functions[scopes->count++] = die;
            if (scopes->count < INLINE_LIMIT)
                find_scopes(scopes, &die, nesting + 1);
            return true;
        }
        bool holds_functions = tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                               tag == DW_TAG_module || tag == DW_TAG_structure_type ||
                               tag == DW_TAG_class_type;
        if ((tag == DW_TAG_lexical_block || (holds_functions && !scopes->count)) &&
            find_scopes(scopes, &die, nesting + 1))
            return true;
    } while (libdw.dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol = libdw.dwarf_formstring(
        libdw.dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return symbol ? symbol
                  : libdw.dwarf_formstring(
                        libdw.dwarf_attr_integrate(function, DW_AT_name, &attribute));
}

static struct source_line call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (libdw.dwarf_formudata(libdw.dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        libdw.dwarf_formudata(libdw.dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
        libdw.dwarf_getsrcfiles(unit, &files, NULL))
        return (struct source_line){0};
    return (struct source_line){NULL, libdw.dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

static size_t lines_in_unit(Dwarf_Die *unit, Dwarf_Addr address, struct source_line *lines)
{
    Dwarf_Line *row = libdw.dwarf_getsrc_die(unit, address);
    if (!row)
        return 0;
    lines[0] = (struct source_line){.file = libdw.dwarf_linesrc(row, NULL, NULL)};
    libdw.dwarf_lineno(row, &lines[0].line);
    struct scopes scopes = {.address = address};
    if (!find_scopes(&scopes, unit, 0))
        return 1;
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die *function = &scopes.functions[scopes.count - 1 - i];
        lines[i].symbol = symbol_of(function);
        if (i + 1 < scopes.count)
            lines[i + 1] = call_of(unit, function);
    }
    return scopes.count;
}

size_t source_lines(struct source_index *index, Dwfl_Module *module, Dwarf_Addr address,
                    struct source_line lines[INLINE_LIMIT])
{
    if (!index->read)
        read_units(index, module);
    address -= index->bias;
    FOR_EACH(range, &index->units) {
        if (address >= range->start && address < range->end)
            return lines_in_unit(&range->unit, address, lines);
    }
    return 0;
}
