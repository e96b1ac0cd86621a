/* What the Fortran and MPI libraries need of the MFM timers. Promised to nobody. */
#pragma once

#include "base/macros.h"

#include <mfm_timer.h>
#include <string.h>

/* Fortran's units for the standard streams. */
enum {
    ERROR_UNIT = 0,
    OUTPUT_UNIT = 6,
};

/* Writes one line to a Fortran unit, and returns 0 or else its iostat. */
typedef int unit_writer(int unit, const char *line, size_t length);

enum {
    MFM_WORD_LIMIT = 256
};

/* `words` are options and values in turn. */
EXPORTED int sjp_mfm_init(const char *name, const int *words, size_t count);
EXPORTED MFM_LogHandle sjp_mfm_log_unit(int unit, unit_writer *writer);

struct mfm_name {
    char text[SJ_NAME_MAX + 2]; /* One that is too long stays too long. */
};

/* Fortran pads names to their declared length, often 64 or 256, so this goes a word at a time. */
static ALWAYS_INLINE size_t trimmed_length(const char *name, size_t length)
{
    static const char blanks[] = "                                ";
    if (!length || name[length - 1] != ' ')
        return length;
    while (length >= 32 && memcmp(name + length - 32, blanks, 32) == 0)
        length -= 32;
    for (uint64_t word; length >= sizeof(word); length -= sizeof(word)) {
        memcpy(&word, name + length - sizeof(word), sizeof(word));
        word ^= UINT64_C(0x2020202020202020);
        if (word)
            return length - __builtin_clzll(word) / 8;
    }
    while (length && name[length - 1] == ' ')
        length--;
    return length;
}

/* Trims and terminates a name, which may end early with a NUL. */
static inline const char *terminate_name(struct mfm_name *copy, const char *name, size_t length)
{
    length = name && length ? trimmed_length(name, strnlen(name, length)) : 0;
    length = length < sizeof(copy->text) ? length : sizeof(copy->text) - 1;
    if (length)
        memcpy(copy->text, name, length);
    copy->text[length] = '\0';
    return copy->text;
}
