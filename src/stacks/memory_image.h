/*
 * An ELF file put together from memory, where there is none to open. It has the unwinding tables,
 * the exported symbols and the build id. Each function returns bytes to free, or NULL.
 */
#pragma once

#include "base/macros.h"

/* The file of which a process has mapped `offset` at `start`. */
char *memory_image_read(int64_t pid, uint64_t start, uint64_t offset, size_t *size);

/* Our own, which is that of every 64-bit process. */
char *memory_image_of_vdso(size_t *size);
