/*
 * Small files of /proc and /sys. These use no heap and are no cancellation points, so they are
 * safe inside a measured program. They return a length or a negative errno, and may change errno.
 */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

/* Reads at most size - 1 bytes with one read, and terminates them. */
ssize_t file_read(const char *path, char *buffer, size_t size);

/* The same, up to the first newline. */
ssize_t file_read_line(const char *path, char *buffer, size_t size);

/* The number that the file begins with, or UNKNOWN. */
int64_t file_read_integer(const char *path);
