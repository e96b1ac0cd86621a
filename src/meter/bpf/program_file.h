/* What the file of a program or a library tells of its functions. */
#pragma once

#include "base/error.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

struct program_file {
    const char *path;
    int descriptor;
    struct stat status;
    Elf *elf;
    Dwarf_CFI *frames; /* Or NULL. */
};

/* Close it also if this fails. */
int program_file_open(struct program_file *file, const char *path, struct error *error);
int program_file_read(struct program_file *file, struct error *error);
void program_file_close(struct program_file *file);

int program_file_find(const struct program_file *file, const char *function, uint64_t *address,
                      struct error *error);

/* Where in the file the code at `address` is. UNKNOWN also for a stub that leads to another file.
 */
int64_t program_file_offset(const struct program_file *file, uint64_t address);

struct code_range {
    uint64_t start;
    uint64_t size;
};

/* The function, or part of one, that the unwind table has around `address`. */
bool program_file_range(const struct program_file *file, uint64_t address,
                        struct code_range *range);

/* Whether the stack at `address` is as it was at the function's entry. */
bool program_file_is_frameless(const struct program_file *file, uint64_t address);
