#include "stacks/interpreters/python_lines.h"

enum {
    NO_LINE_STEP = -128,
    ENTRY_START = 0x80,
    FORM_ONE_LINE = 10, /* This and the next two add 0, 1 and 2 to the line. */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    DIGIT_BITS = 6,
};

/* Pairs: how far to the next change of line, and the change. */
static int64_t line_in_3_9(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; at + 1 < end && (offset -= at[0]) >= 0; at += 2)
        line += (int8_t)at[1];
    return line;
}

/* Pairs: the length of a range, and the change of line before it. */
static int64_t line_in_3_10(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; at + 1 < end; at += 2) {
        bool has_line = (int8_t)at[1] != NO_LINE_STEP;
        line += has_line ? (int8_t)at[1] : 0;
        if ((offset -= at[0]) < 0)
            return has_line ? line : UNKNOWN;
    }
    return UNKNOWN;
}

static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint64_t number = 0;
    for (int shift = 0; at < end && shift <= 5 * DIGIT_BITS; shift += DIGIT_BITS) {
        number |= (uint64_t)(*at & ((1 << DIGIT_BITS) - 1)) << shift;
        if (!(*at++ >> DIGIT_BITS & 1))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Entries of any length, whose first byte has a form and a count of two-byte instructions. */
static int64_t line_in_3_11(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        int form = *at >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_number(at + 1, end);
        else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
            line += form - FORM_ONE_LINE;
        if ((offset -= 2 * (int64_t)((*at & 7) + 1)) < 0)
            return form == FORM_NO_LINE ? UNKNOWN : line;
    }
    return UNKNOWN;
}

int64_t python_line(int minor, const uint8_t *table, size_t size, int64_t first_line,
                    int64_t offset)
{
    if (offset < 0)
        return first_line;
    if (minor == 9)
        return line_in_3_9(table, table + size, first_line, offset);
    if (minor == 10)
        return line_in_3_10(table, table + size, first_line, offset);
    return line_in_3_11(table, table + size, first_line, offset);
}
