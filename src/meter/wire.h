/*
 * What passes over the daemon's socket. A client sends one line, reads lines up to WIRE_END, and
 * is then cut off. This is private to Sojourn.
 *
 *   tables          a record a line: its list's name, then FIELD=VALUE for each, parted by tabs
 *   control WORDS   lines that begin with WIRE_OUTPUT, WIRE_REMARK or WIRE_FAILURE
 *   yield CPU       nothing, once the meter is off that CPU's counters; -1 is every CPU
 */
#pragma once

#include "model/profile.h"

#include <stdio.h>

#define WIRE_END ".\n"

enum {
    WIRE_REQUEST_BYTES = 16384,
    WIRE_OUTPUT = '>',
    WIRE_REMARK = '#',
    WIRE_FAILURE = '!',
};

void wire_write_profile(const struct profile *profile, FILE *stream);

/* Fills an empty profile. Destroys `text`. Lists and fields that it does not know are skipped. */
int wire_read_profile(char *text, struct profile *profile, struct error *error);
