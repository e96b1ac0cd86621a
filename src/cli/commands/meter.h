/* The three forms of `sojourn meter`, which share one option table. */
#pragma once

#include "cli/command.h"
#include "session/output.h"

struct meter_settings {
    struct output output;
    const char *since;
    const char *until;
    const char *step;
    const char *cpus;
    const char *table;
    const char *listen;
    int64_t history_mb; /* These two are 0 if not given. */
    int64_t history_s;
};

int meter_show(struct meter_settings *settings, struct error *error);

/* Obeys a line of words, or for NULL each line of stdin. Reports mistakes, and gives a status. */
int meter_control(const char *line);
