#pragma once

#include "base/macros.h"

/* Prints one line, "sojourn: ...", on stderr, from any thread. Users' text in it is escaped. */
void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
