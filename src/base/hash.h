/* Fast hashes for in-memory tables. */
#pragma once

#include "base/macros.h"

#include <string.h>

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    __uint128_t product =
        (__uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd6e8feb86659fd93));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *data, size_t length)
{
    const unsigned char *bytes = data;
    uint64_t hash = length;
    uint64_t word = 0;
    if (length < sizeof(word)) {
        for (size_t i = 0; i < length; i++)
            word = word << 8 | bytes[i];
        return hash_pair(hash, word);
    }
    for (size_t at = 0; at + sizeof(word) < length; at += sizeof(word)) {
        memcpy(&word, bytes + at, sizeof(word));
        hash = hash_pair(hash, word);
    }
    memcpy(&word, bytes + length - sizeof(word), sizeof(word));
    return hash_pair(hash, word);
}
