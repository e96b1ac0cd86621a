/* One line for the user: what failed, on what, why, and what to do next. */
#pragma once

#include "base/macros.h"

struct error {
    char message[1024];
};

void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints one line, "sojourn: ...", on stderr. Users' text in it is escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* Sets the message and gives the negated errno `code`: `return FAIL(error, EINVAL, "...")`. */
#define FAIL(error, code, ...) (error_format(error, __VA_ARGS__), error_result(code))

static inline int error_result(int code)
{
    return code > 0 ? -code : -1;
}
