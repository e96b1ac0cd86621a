/* What the two kinds of file share. */
#pragma once

#include "private.h"

/* Opens the file as the print mode says, and has `print` write to it with decimal points. */
int print_to_file(const char *function, const char *path, void (*print)(FILE *, const void *),
                  const void *context);

/* Writes a name, in quotes if those were asked for, and blanks up to `width`. */
void print_name(FILE *stream, const char *name, int width);

int print_name_width(const char *name);
