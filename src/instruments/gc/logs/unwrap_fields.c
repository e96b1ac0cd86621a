/* The wrappers that have named fields: JSON and CSV. */
#include "instruments/gc/logs/unwrap.h"

#include "base/number.h"
#include "instruments/gc/logs/formats.h"

#include <ctype.h>
#include <jansson.h>

enum {
    NAME_BYTES = 24,
    NESTING_LIMIT = 4,
    DOCKER_PIECE_BYTES = 16 << 10,
    TITLE_ROW_LIMIT = 20,
    ROW_LIMIT_BYTES = 1 << 20,
};

/* In the order of preference. */
static const char *const message_names[] = {"log", "message", "textpayload", "msg",  "body", "line",
                                            "raw", "content", "logentry",    "text", NULL};

static const char *const writer_names[] = {
    "pod",      "podname",  "container",  "containername", "containerid",   "logstream", "host",
    "hostname", "instance", "instanceid", "pid",           "logstreamname", NULL};

/* Its place in `names`, or UNKNOWN. "kubernetes.pod_name" and "Pod Name" are both podname. */
static int64_t rank_of(const char *name, const char *const *names)
{
    char plain[NAME_BYTES];
    size_t length = 0;
    for (; *name && length + 1 < sizeof(plain); name++) {
        if (*name == '.')
            length = 0;
        else if (!strchr("_-@ ", *name))
            plain[length++] = (char)tolower((unsigned char)*name);
    }
    plain[length] = '\0';

    for (int64_t i = 0; names[i]; i++) {
        if (*plain == *names[i] && strcmp(plain, names[i]) == 0)
            return i;
    }
    return UNKNOWN;
}

struct json_message {
    const json_t *value;
    int64_t rank;
};

/* With no known name, the longest text is taken to be the message. */
static void search_object(struct unwrapper *unwrapper, json_t *object, struct json_message *best,
                          int nesting)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        if (json_is_object(value) && nesting < NESTING_LIMIT)
            search_object(unwrapper, value, best, nesting + 1);
        if (json_is_integer(value) && known(rank_of(name, writer_names))) {
            struct figure number = format_integer(json_integer_value(value));
            unwrap_name_stream(unwrapper, number.text, strlen(number.text));
        }
        if (!json_is_string(value))
            continue;

        int64_t rank = known_or(rank_of(name, message_names), INT64_MAX);
        rank = looks_like_collection(json_string_value(value)) ? -1 : rank;
        if (known(rank_of(name, writer_names)))
            unwrap_name_stream(unwrapper, json_string_value(value), json_string_length(value));
        else if (rank < best->rank || (rank == best->rank &&
                                       json_string_length(value) > json_string_length(best->value)))
            *best = (struct json_message){value, rank};
    }
}

static void unwrap_value(struct unwrapper *unwrapper, json_t *value, int depth)
{
    size_t outer_length = strlen(unwrapper->stream);
    struct json_message best = {json_is_string(value) ? value : NULL, INT64_MAX};
    search_object(unwrapper, value, &best, 0);

    char *text = best.value ? strdup(json_string_value(best.value)) : NULL;
    unwrapper->out_of_memory |= best.value && !text;
    if (text) {
        /* Docker cuts a line at this length, and only its last piece has the newline. */
        size_t length = strlen(text);
        bool cut = length == DOCKER_PIECE_BYTES && text[length - 1] != '\n';
        unwrap_piece(unwrapper, text, length, depth + 1, 'j', !cut);
    }
    free(text);
    unwrapper->stream[outer_length] = '\0';
}

/* An object, a list of them, or one member of an object that was printed over many lines. */
bool unwrap_json(struct unwrapper *unwrapper, const char *text, size_t length, int depth)
{
    const char *at = text;
    scan_blanks(&at);
    const char *colon = *at == '"' ? strchr(at + 1, '"') : NULL;
    if (colon && scan_word(&colon, "\":") && *colon == '"')
        at = colon;
    else if (*at != '{' && !begins_with(at, "[{"))
        return false;

    json_error_t outcome;
    json_t *value =
        json_loadb(at, text + length - at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &outcome);
    const char *rest = value ? at + outcome.position : NULL;
    bool whole = rest && !rest[strspn(rest, " \t\r\n,]")];
    for (size_t i = 0; whole && i < json_array_size(value); i++)
        unwrap_value(unwrapper, json_array_get(value, i), depth);
    if (whole && !json_is_array(value))
        unwrap_value(unwrapper, value, depth);
    json_decref(value);
    return whole;
}

struct row {
    size_t count;
    char *fields[CSV_COLUMN_LIMIT];
};

enum row_form {
    ROW_WHOLE,
    ROW_OPEN, /* It ends inside quotes. */
    ROW_MALFORMED
};

/* Unquotes the fields in place. */
static enum row_form split_row(char *text, char separator, struct row *row)
{
    const char *from = text;
    char *to = text;
    for (row->count = 0; row->count < CSV_COLUMN_LIMIT;) {
        row->fields[row->count++] = to;
        if (scan_text(&from, "\"")) {
            for (; *from && (*from != '"' || from[1] == '"'); from += 1 + (*from == '"'))
                *to++ = *from;
            if (!*from++)
                return ROW_OPEN;
        } else {
            while (*from && *from != separator)
                *to++ = *from++;
        }

        char next = *from++;
        *to++ = '\0';
        if (next != separator)
            return next ? ROW_MALFORMED : ROW_WHOLE;
    }
    return ROW_MALFORMED;
}

static bool take_header(struct unwrapper *unwrapper, char *text, char separator)
{
    struct row row;
    if (split_row(text, separator, &row) != ROW_WHOLE || row.count < 2)
        return false;

    int64_t best = INT64_MAX;
    for (size_t i = 0; i < row.count; i++) {
        /* A space after the comma shows a sentence. */
        if (*row.fields[i] == ' ')
            return false;
        int64_t rank = known_or(rank_of(row.fields[i], message_names), INT64_MAX);
        unwrapper->csv.names_writer[i] = known(rank_of(row.fields[i], writer_names));
        unwrapper->csv.message_column = rank < best ? i : unwrapper->csv.message_column;
        best = min64(best, rank);
    }
    unwrapper->csv.column_count = row.count;
    if (best < INT64_MAX)
        unwrapper->csv.separator = separator;
    return best < INT64_MAX;
}

static bool find_header(struct unwrapper *unwrapper, const char *line)
{
    bool found = false;
    for (const char *separator = ",;\t"; !found && *separator; separator++) {
        char *copy = strchr(line, *separator) ? strdup(line) : NULL;
        found = copy && take_header(unwrapper, copy, *separator);
        free(copy);
    }
    return found;
}

/* Without a header, only quotes show a row, and its longest field is taken to be the message. */
static bool unwrap_bare_row(struct unwrapper *unwrapper, const char *line, size_t length)
{
    if (!length || (*line != '"' && line[length - 1] != '"'))
        return false;
    char *copy = strdup(line);
    struct row row;
    bool whole = copy && split_row(copy, ',', &row) == ROW_WHOLE &&
                 (*line == '"' || !strchr(row.fields[row.count - 1], '"'));

    size_t longest = 0;
    for (size_t i = 0; whole && i < row.count; i++)
        longest = strlen(row.fields[i]) > strlen(row.fields[longest]) ? i : longest;
    if (whole)
        unwrap_text(unwrapper, row.fields[longest], strlen(row.fields[longest]), 1);
    free(copy);
    return whole;
}

static bool has_odd_quotes(const char *line)
{
    bool odd = false;
    for (; (line = strchr(line, '"')); line++)
        odd = !odd;
    return odd;
}

/* Some line of the program's own may only have looked like a header. */
static bool fits_header(const struct unwrapper *unwrapper, const struct row *row, const char *text)
{
    return row->count == unwrapper->csv.column_count &&
           (looks_like_collection(row->fields[unwrapper->csv.message_column]) ||
            !looks_like_collection(text));
}

/* A row that does not fit the header is passed on whole. */
static void unwrap_row(struct unwrapper *unwrapper)
{
    struct text_buffer *held = &unwrapper->csv.row;
    char *copy = strdup(held->text);
    struct row row;
    enum row_form form = copy ? split_row(copy, unwrapper->csv.separator, &row) : ROW_MALFORMED;
    if (form == ROW_WHOLE && fits_header(unwrapper, &row, held->text)) {
        for (size_t i = 0; i < row.count; i++) {
            if (unwrapper->csv.names_writer[i])
                unwrap_name_stream(unwrapper, row.fields[i], strlen(row.fields[i]));
        }
        char *message = row.fields[unwrapper->csv.message_column];
        unwrap_text(unwrapper, message, strlen(message), 1);
    } else if (form != ROW_OPEN || held->length > ROW_LIMIT_BYTES) {
        form = ROW_MALFORMED;
        unwrap_text(unwrapper, held->text, held->length, 1);
    }
    held->length = form == ROW_OPEN ? held->length : 0;
    free(copy);
}

bool unwrap_csv(struct unwrapper *unwrapper, const char *line, size_t length)
{
    if (!unwrapper->csv.separator)
        return (unwrapper->line_number <= TITLE_ROW_LIMIT && find_header(unwrapper, line)) ||
               unwrap_bare_row(unwrapper, line, length);

    struct text_buffer *held = &unwrapper->csv.row;
    bool continues = held->length;
    if (!text_buffer_add(held, "\n", continues) || !text_buffer_add(held, line, length))
        unwrapper->out_of_memory = true;
    else if (!continues || has_odd_quotes(line) || held->length > ROW_LIMIT_BYTES)
        unwrap_row(unwrapper);
    return true;
}
