/* What the reader of a report should know about its figures. */
#pragma once

#include "base/macros.h"

struct drop {
    const char *what;
    int64_t count;
    const char *remedy;
};

struct warning {
    const char *text;
};
