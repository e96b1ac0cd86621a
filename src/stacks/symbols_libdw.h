/* libdw, loaded on demand: linking it would slow every start of the command. */
#pragma once

#include <elfutils/libdwfl.h>

#define LIBDW_FUNCTIONS(X)          \
    X(dwfl_begin)                   \
    X(dwfl_end)                     \
    X(dwfl_report_elf)              \
    X(dwfl_report_end)              \
    X(dwfl_standard_find_debuginfo) \
    X(dwfl_module_build_id)         \
    X(dwfl_module_getelf)           \
    X(dwfl_module_getsymtab)        \
    X(dwfl_module_getsym_info)      \
    X(dwfl_module_nextcu)           \
    X(dwfl_module_eh_cfi)           \
    X(dwarf_cfi_addrframe)          \
    X(dwarf_frame_cfa)              \
    X(dwarf_frame_register)         \
    X(dwarf_ranges)                 \
    X(dwarf_child)                  \
    X(dwarf_siblingof)              \
    X(dwarf_haspc)                  \
    X(dwarf_tag)                    \
    X(dwarf_attr)                   \
    X(dwarf_attr_integrate)         \
    X(dwarf_formstring)             \
    X(dwarf_formudata)              \
    X(dwarf_getsrc_die)             \
    X(dwarf_getsrcfiles)            \
    X(dwarf_filesrc)                \
    X(dwarf_linesrc)                \
    X(dwarf_lineno)                 \
    X(gelf_getphdr)

struct libdw {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define LIBDW_MEMBER(name) __typeof__(name) *name;
    LIBDW_FUNCTIONS(LIBDW_MEMBER)
#undef LIBDW_MEMBER
};

/* Valid once libdw_begin has succeeded. */
extern struct libdw libdw;

/* A session that looks for debugging data on this machine alone. NULL if libdw is missing. */
Dwfl *libdw_begin(void);
