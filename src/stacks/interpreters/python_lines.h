/* CPython's three formats of the table from bytecode to lines. */
#pragma once

#include "base/macros.h"

/* The line of the instruction at `offset`, in bytes, in CPython 3.`minor`. Or UNKNOWN. */
int64_t python_line(int minor, const uint8_t *table, size_t size, int64_t first_line,
                    int64_t offset);
