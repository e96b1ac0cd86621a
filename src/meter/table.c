#include "meter/table.h"

#include "base/decode.h"
#include "base/text.h"
#include "model/records/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    FILE_LIMIT_BYTES = 1 << 20,
};

const char *const condition_kind_names[CONDITION_KIND_COUNT] = {"counter", "mode", "interrupt",
                                                                "softirq", "disk", "function"};

static char *take_word(char **cursor)
{
    char *word = *cursor + strspn(*cursor, BLANKS);
    char *end = word + strcspn(word, BLANKS);
    *cursor = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

/* Without its comment, and with plain blanks only between its words. */
static char *trim(char *line)
{
    for (char *space; (space = strstr(line, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    line += strspn(line, BLANKS);
    char *end = line;
    while (*end && !(*end == '#' && (end == line || strchr(BLANKS, end[-1]))))
        end++;
    while (end > line && strchr(BLANKS "\x1a", end[-1]))
        end--;
    *end = '\0';
    return line;
}

static int check_name(const struct command_table *table, const char *name, struct error *error)
{
    if (strlen(name) > TABLE_NAME_BYTES)
        return FAIL(error, EINVAL, "a name has at most %d bytes", TABLE_NAME_BYTES);
    bool printable = text_is_utf8(name);
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        printable &= *byte >= ' ' && *byte != 0x7f;
    if (!printable)
        return FAIL(error, EINVAL, "the name '%s' is not printable UTF-8", name);

    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->lines[i].name, name) == 0)
            return FAIL(error, EINVAL, "line %d has the name '%s' already", table->lines[i].number,
                        name);
    }
    return 0;
}

static int check_joining(const struct command_table *table, const struct table_line *line,
                         struct error *error)
{
    const struct table_line *before = table->count ? &table->lines[table->count - 1] : NULL;
    if (!before || before->kind != CONDITION_COUNTER || line->kind != CONDITION_COUNTER)
        return FAIL(error, EINVAL, "+ joins a counter to the counter on the line before it");
    if (before->joined)
        return FAIL(error, EINVAL, "the meter holds at most two counters at a time; drop the +");
    return 0;
}

static int parse_line(struct command_table *table, struct table_line *line, char *cursor,
                      struct error *error)
{
    line->joined = *cursor == '+';
    cursor += line->joined;
    const char *name = take_word(&cursor);
    const char *mode = take_word(&cursor);
    const char *kind = take_word(&cursor);
    const char *detail = cursor + strspn(cursor, BLANKS);
    line->is_duration = strcasecmp(mode, METER_DURATION) == 0;
    if (*mode && !line->is_duration && strcasecmp(mode, METER_EVENT) != 0)
        return FAIL(error, EINVAL, "the second word must be duration or event, not '%.80s'", mode);

    while (line->kind < CONDITION_KIND_COUNT &&
           strcasecmp(kind, condition_kind_names[line->kind]) != 0)
        line->kind++;
    if (*kind && line->kind == CONDITION_KIND_COUNT)
        return FAIL(error, EINVAL,
                    "the third word must be counter, mode, interrupt, softirq, disk or function, "
                    "not '%.80s'",
                    kind);
    if (!*detail)
        return FAIL(error, EINVAL,
                    "a line has a name, a mode and a condition, as in 'faults event counter "
                    "page-faults'");

    int result = check_name(table, name, error);
    if (result == 0 && line->joined)
        result = check_joining(table, line, error);
    if (result < 0)
        return result;

    line->name = pool_intern(&table->pool, name, SIZE_MAX);
    line->detail = pool_intern(&table->pool, detail, SIZE_MAX);
    return line->name && line->detail ? 0 : FAIL(error, ENOMEM, "out of memory");
}

int command_table_add(struct command_table *table, int number, const char *text,
                      struct error *error)
{
    char *copy = strdup(text);
    if (!copy)
        return FAIL(error, ENOMEM, "out of memory");
    char *words = trim(copy);
    bool empty = !*words;
    struct table_line line = {.number = number};
    int result = empty ? 0 : parse_line(table, &line, words, error);
    free(copy);
    if (empty || result < 0)
        return result;
    if (table->count == TABLE_ENTRY_LIMIT)
        return FAIL(error, E2BIG, "a table has at most %d entries", TABLE_ENTRY_LIMIT);
    table->lines[table->count++] = line;
    return 0;
}

static int read_text(const char *path, char **text, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    FILE *stream = descriptor < 0 ? NULL : decode_open(decode_read_descriptor, &descriptor);
    *text = stream ? calloc(FILE_LIMIT_BYTES + 2, 1) : NULL;
    ssize_t size = *text ? (ssize_t)fread(*text, 1, FILE_LIMIT_BYTES + 1, stream) : 0;
    int failure = !*text || ferror(stream) ? errno : 0;
    if (stream)
        fclose(stream);
    if (descriptor >= 0)
        close(descriptor);

    if (failure == EILSEQ)
        return FAIL(error, EINVAL, "the table %s is not text", path);
    if (failure || !*text)
        return FAIL(error, failure, "cannot read the table %s: %s", path, strerror(failure));
    if (size > FILE_LIMIT_BYTES)
        return FAIL(error, EFBIG, "%s is over 1 MiB, too large to be a table", path);
    if (memchr(*text, '\0', size))
        return FAIL(error, EINVAL, "the table %s is not text", path);
    return 0;
}

int command_table_load(struct command_table *table, const char *path, struct error *error)
{
    char *text;
    int result = read_text(path, &text, error);
    char *line = text;
    for (int number = 1; result == 0 && line && *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
        result = command_table_add(table, number, line, error);
        if (result < 0)
            error_format(error, "%s, line %d: %s", path, number, error->message);
        line = next;
    }

    free(text);
    return result == 0 && !table->count ? FAIL(error, EINVAL, "the table %s has no entries", path)
                                        : result;
}

void command_table_free(struct command_table *table)
{
    pool_free(&table->pool);
    table->count = 0;
}

static int refuse_choice(const char *word, size_t length, const char *const *names,
                         const char *what, struct error *error)
{
    error_format(error, "there is no %s '%.*s'; use %s", what, (int)min64((int64_t)length, 80),
                 word, names[0]);
    for (size_t i = 1; names[i]; i++)
        error_format(error, "%s%s%s", error->message, names[i + 1] ? ", " : " or ", names[i]);
    return -EINVAL;
}

int command_table_choose(const char *detail, const char *const *names, const char *what,
                         uint32_t *chosen, struct error *error)
{
    *chosen = 0;
    do {
        size_t length = strcspn(detail, "," BLANKS);
        size_t i = 0;
        while (names[i] &&
               (strlen(names[i]) != length || strncasecmp(detail, names[i], length) != 0))
            i++;
        if (!names[i])
            return refuse_choice(detail, length, names, what, error);
        *chosen |= 1U << i;
        detail += length + strspn(detail + length, "," BLANKS);
    } while (*detail);
    return 0;
}
