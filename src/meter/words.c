#include "meter/words.h"

#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum word {
    WORD_ALL,
    WORD_NOALL,
    WORD_CPU,
    WORD_NOCPU,
    WORD_CLEAR,
    WORD_NOCLEAR,
    WORD_TICKS,
    WORD_STATUS,
    WORD_HELP,
    WORD_EXIT,
    WORD_COUNT
};

static const char *const names[WORD_COUNT] = {"ALL",     "NOALL", "CPU",    "NOCPU", "CLEAR",
                                              "NOCLEAR", "TICKS", "STATUS", "HELP",  "EXIT"};

const char words_help[] =
    "ALL, NOALL      Turn the meter on, or off, for every CPU.\n"
    "CPUn, NOCPUn    The same for CPU n, or for several: CPU0-3, NOCPU2,6-7.\n"
    "CLEAR, NOCLEAR  Whether later enabling zeroes that CPU's table. At first NOCLEAR.\n"
    "TICKS:n         The interval for later enabling, from 1 to 3600 sixtieths of a\n"
    "                second. At first 1.\n"
    "STATUS          Say what the meter is doing.\n"
    "HELP, EXIT      Show this; leave.\n"
    "Letter case does not matter, and any unique prefix will do.\n";

static size_t count_letters(const char *text)
{
    size_t count = 0;
    while (isalpha((unsigned char)text[count]))
        count++;
    return count;
}

static bool takes_number(enum word word)
{
    return word == WORD_CPU || word == WORD_NOCPU || word == WORD_TICKS;
}

static int refuse_word(const char *text, struct error *error)
{
    if (text_distance(text, "show") <= 1 || text_distance(text, "serve") <= 1)
        return FAIL(error, EINVAL,
                    "unknown word '%s'; `sojourn meter show` and `sojourn meter serve` are "
                    "commands of their own",
                    text);
    for (int word = 0; word < WORD_COUNT; word++) {
        if (text_distance(text, names[word]) <= (int)strlen(names[word]) / 3)
            return FAIL(error, EINVAL, "unknown word '%s'; did you mean %s?", text, names[word]);
    }
    return FAIL(error, EINVAL, "unknown word '%.80s'; HELP lists the words", text);
}

/* The word that `text` begins with, or an error. A number after it rules out most words. */
static int identify(const char *text, struct error *error)
{
    size_t letters = count_letters(text);
    char choices[128] = "";
    char *end = choices;
    int found = 0;
    int count = 0;
    for (int word = 0; letters && word < WORD_COUNT; word++) {
        if (strncasecmp(text, names[word], letters) != 0 || (text[letters] && !takes_number(word)))
            continue;
        if (!names[word][letters])
            return word;
        end = stpcpy(stpcpy(end, count++ ? " or " : ""), names[word]);
        found = word;
    }
    if (count > 1)
        return FAIL(error, EINVAL, "'%s' is ambiguous: it could be %s", text, choices);
    return count ? found : refuse_word(text, error);
}

static int add_order(struct orders *orders, struct order order, struct error *error)
{
    return ARRAY_APPEND(orders, order) ? 0 : FAIL(error, ENOMEM, "out of memory");
}

/* One number of a list, in which the word may be repeated: CPU0-CPU3. */
static int64_t scan_cpu(const char **cursor, enum word word)
{
    size_t letters = count_letters(*cursor);
    if (strncasecmp(*cursor, names[word], letters) == 0 ||
        strncasecmp(*cursor, names[WORD_CPU], letters) == 0)
        *cursor += letters;
    return isdigit((unsigned char)**cursor) ? number_scan(cursor) : UNKNOWN;
}

static int add_cpus(struct orders *orders, enum word word, const char *text, const char *cursor,
                    struct enabling enabling, struct error *error)
{
    struct order order = {word == WORD_CPU ? ORDER_ENABLE : ORDER_DISABLE, .enabling = enabling};
    int result = 0;
    do {
        order.first_cpu = order.last_cpu = scan_cpu(&cursor, word);
        if (*cursor == '-') {
            cursor++;
            order.last_cpu = scan_cpu(&cursor, word);
        }
        if (order.first_cpu < 0 || order.last_cpu < order.first_cpu || (*cursor && *cursor != ','))
            return FAIL(error, EINVAL,
                        "'%.80s' needs a CPU's number or a range, as in %s0 or %s0-3", text,
                        names[word], names[word]);
        result = add_order(orders, order, error);
    } while (result == 0 && *cursor++ == ',');
    return result;
}

static int parse_word(const char *text, struct enabling *enabling, struct orders *orders,
                      struct error *error)
{
    int word = identify(text, error);
    const char *number = text + count_letters(text);
    number += *number == ':' || *number == '=';

    int64_t ticks;
    switch (word) {
    case WORD_ALL:
    case WORD_NOALL:
        return add_order(orders,
                         (struct order){word == WORD_ALL ? ORDER_ENABLE : ORDER_DISABLE, EVERY_CPU,
                                        EVERY_CPU, *enabling},
                         error);
    case WORD_CPU:
    case WORD_NOCPU:
        return add_cpus(orders, word, text, number, *enabling, error);
    case WORD_CLEAR:
    case WORD_NOCLEAR:
        enabling->clear = word == WORD_CLEAR;
        return 0;
    case WORD_TICKS:
        if (!number_parse(number, 1, TICKS_LIMIT, &ticks))
            return FAIL(error, EINVAL, "'%.80s' needs a whole number from 1 to %d, as in TICKS:5",
                        text, TICKS_LIMIT);
        enabling->ticks = (int)ticks;
        return 0;
    case WORD_STATUS:
        return add_order(orders, (struct order){ORDER_STATUS}, error);
    case WORD_HELP:
        return add_order(orders, (struct order){ORDER_HELP}, error);
    case WORD_EXIT:
        return add_order(orders, (struct order){ORDER_EXIT}, error);
    default:
        return word;
    }
}

int words_parse(const char *line, struct enabling *enabling, struct orders *orders,
                struct error *error)
{
    char *copy = strndup(line, strcspn(line, "#"));
    if (!copy)
        return FAIL(error, ENOMEM, "out of memory");
    struct enabling changed = *enabling;
    int result = 0;
    char *rest = copy;
    for (char *word; result == 0 && (word = strsep(&rest, " \t\r\n/"));) {
        if (*word)
            result = parse_word(word, &changed, orders, error);
        if (orders->count && orders->items[orders->count - 1].kind == ORDER_EXIT)
            break;
    }

    free(copy);
    if (result == 0)
        *enabling = changed;
    return result;
}
