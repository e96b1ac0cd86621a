/* The operator's control words. */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum {
    TICKS_PER_S = 60,
    TICKS_LIMIT = 3600,
    EVERY_CPU = -1,
};

/* What CLEAR, NOCLEAR and TICKS:n set, for the words that follow them. */
struct enabling {
    bool clear;
    int ticks;
};

#define ENABLING_DEFAULTS ((struct enabling){.ticks = 1})

enum order_kind {
    ORDER_ENABLE,
    ORDER_DISABLE,
    ORDER_STATUS,
    ORDER_HELP,
    ORDER_EXIT,
};

struct order {
    enum order_kind kind;
    int64_t first_cpu; /* Or EVERY_CPU. */
    int64_t last_cpu;
    struct enabling enabling;
};

struct orders {
    struct order *items;
    size_t count;
    size_t capacity;
};

/* Turns a line of words into orders, up to an EXIT. A mistake leaves `enabling` as it was. */
int words_parse(const char *line, struct enabling *enabling, struct orders *orders,
                struct error *error);

extern const char words_help[];
