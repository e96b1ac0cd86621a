/* Unsigned LEB128: seven bits a byte, the lowest first. Here a number has at most 63. */
#pragma once

#include "base/macros.h"

enum {
    LEB128_LIMIT_BYTES = 9,
    LEB128_MORE = 0x80,
};

/* Moves past a number. UNKNOWN if it is cut off or too long. */
static inline int64_t leb128_take(const uint8_t **at, const uint8_t *end)
{
    int64_t number = 0;
    for (int i = 0; i < LEB128_LIMIT_BYTES && *at < end; i++) {
        uint8_t byte = *(*at)++;
        number |= (int64_t)(byte & ~LEB128_MORE) << 7 * i;
        if (!(byte & LEB128_MORE))
            return number;
    }
    return UNKNOWN;
}
