/*
 * The modules' procedures are written in C, as Fortran calls them: the name in lower case with an
 * underscore, arguments by address, NULL for an absent one, and the lengths of texts at the end.
 */
#pragma once

#include "mfm/private.h"

/* Fortran has the prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* In units.f90. */
EXPORTED unit_writer sjp_fortran_write;

/* `unit` points to the unit's number, or is NULL for the standard output. Falls back on stderr. */
EXPORTED void sjp_fortran_write_line(const char *line, void *unit);
