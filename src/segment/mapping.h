/* Shared mappings of sparse files. These use no heap and keep no descriptor; they change errno. */
#pragma once

#include "base/macros.h"

/* The largest file that this process may make without getting SIGXFSZ. */
int64_t mapping_file_limit(void);

/*
 * Maps `size` bytes from `start`, or gives NULL. With a `new_size` the file is created, and stays
 * locked (flock) for as long as it is mapped.
 */
void *mapping_of_file(const char *path, size_t new_size, size_t start, size_t size);

/* Another mapping of the same file, which begins with the mapped `page`. Or NULL. */
void *mapping_from(void *page, size_t size);

/* Gives the pages memory, so that a store cannot raise SIGBUS. False if there is none. */
bool mapping_back(char *pages, size_t size);
