#include "instruments/gc/logs/unwrap.h"

#include "base/hash.h"
#include "base/text.h"
#include "instruments/gc/logs/scan.h"

#include <ctype.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
    DEPTH_LIMIT = 6,
    SYSLOG_HEAD_BYTES = 200,
    PARTIAL_LIMIT_BYTES = 1 << 20,
};

struct partial_line {
    char stream[STREAM_NAME_BYTES];
    struct text_buffer buffer;
};

bool text_buffer_add(struct text_buffer *buffer, const char *text, size_t length)
{
    if (buffer->length + length >= buffer->capacity) {
        size_t capacity = 2 * (buffer->length + length + 1);
        char *larger = realloc(buffer->text, capacity);
        if (!larger)
            return false;
        buffer->text = larger;
        buffer->capacity = capacity;
    }
    memcpy(buffer->text + buffer->length, text, length);
    buffer->length += length;
    buffer->text[buffer->length] = '\0';
    return true;
}

void unwrap_name_stream(struct unwrapper *unwrapper, const char *name, size_t length)
{
    size_t at = strlen(unwrapper->stream);
    if (at && length && at + 1 < STREAM_NAME_BYTES)
        unwrapper->stream[at++] = ':';
    /* Reports show only what follows the last slash of a log's name. */
    for (size_t i = 0; i < length && at + 1 < STREAM_NAME_BYTES; i++)
        unwrapper->stream[at++] = (char)(name[i] == '/' ? ':' : name[i]);
    unwrapper->stream[at] = '\0';
}

static void pass_on_partial(struct unwrapper *unwrapper, struct partial_line *partial, int depth)
{
    struct text_buffer whole = partial->buffer;
    partial->buffer = (struct text_buffer){0};
    if (whole.text)
        unwrap_text(unwrapper, whole.text, whole.length, depth);
    free(whole.text);
}

void unwrap_piece(struct unwrapper *unwrapper, char *text, size_t length, int depth, char channel,
                  bool last)
{
    uint64_t key = hash_bytes(unwrapper->stream, strlen(unwrapper->stream));
    int64_t index = map_get(&unwrapper->partial_of_stream, key, channel);
    if (last && (!known(index) || !unwrapper->partials.items[index].buffer.text)) {
        unwrap_text(unwrapper, text, length, depth);
        return;
    }

    if (!known(index)) {
        int64_t *place = map_at(&unwrapper->partial_of_stream, key, channel);
        struct partial_line *added = place ? ARRAY_PUSH(&unwrapper->partials) : NULL;
        unwrapper->out_of_memory |= !added;
        if (!added)
            return;
        memcpy(added->stream, unwrapper->stream, sizeof(added->stream));
        index = *place = added - unwrapper->partials.items;
    }

    struct partial_line *partial = &unwrapper->partials.items[index];
    unwrapper->out_of_memory |= !text_buffer_add(&partial->buffer, text, length);
    if (last || partial->buffer.length > PARTIAL_LIMIT_BYTES)
        pass_on_partial(unwrapper, partial, depth);
}

/* Each of the next four gives the length of its prefix, or 0. */

/* "2025-03-04T10:00:00.1Z ". JDK 8's own dates end in a colon, and stay. */
static size_t measure_timestamp(const char *text, size_t length)
{
    if (length < sizeof("2025-03-04T10:00:00") || !is_digit(*text) || text[4] != '-' ||
        text[10] != 'T')
        return 0;
    size_t size = strspn(text, "0123456789-+:.,TZ");
    return text[size] == ' ' && text[size - 1] != ':' ? size + 1 : 0;
}

/* "[pod/web-1/app] " */
static size_t take_kubectl_prefix(struct unwrapper *unwrapper, const char *text)
{
    const char *name = text;
    if (!scan_text(&name, "[pod/"))
        return 0;
    size_t size = strspn(name, NAME_LETTERS "/");
    if (!begins_with(name + size, "] "))
        return 0;
    unwrap_name_stream(unwrapper, name, size);
    return name + size + 2 - text;
}

/* "web-1  | " */
static size_t take_compose_prefix(struct unwrapper *unwrapper, const char *text)
{
    if (!isalpha((unsigned char)*text))
        return 0;
    size_t size = strspn(text, NAME_LETTERS "@");
    const char *bar = text + size + strspn(text + size, " ");
    if (bar == text + size || !begins_with(bar, "| "))
        return 0;
    unwrap_name_stream(unwrapper, text, size);
    return bar + 2 - text;
}

static const char *start_of_word(const char *text, const char *end)
{
    while (end > text && end[-1] != ' ')
        end--;
    return end;
}

/* "May 01 10:00:00 host java[812]: ", with the time in any form. */
static size_t take_syslog_prefix(struct unwrapper *unwrapper, const char *text, size_t length)
{
    const char *end = text + (length < SYSLOG_HEAD_BYTES ? length : SYSLOG_HEAD_BYTES);
    const char *bracket = length ? memchr(text + 1, '[', end - text - 1) : NULL;
    if (!bracket || !isalnum((unsigned char)bracket[-1]))
        return 0;
    const char *rest = bracket + 1 + strspn(bracket + 1, NAME_LETTERS);
    if (!scan_text(&rest, "]: "))
        return 0;

    const char *program = start_of_word(text, bracket);
    const char *host = program > text ? start_of_word(text, program - 1) : program;
    const char *name = isalpha((unsigned char)*host) ? host : program;
    unwrap_name_stream(unwrapper, name, rest - strlen(": ") - name);
    return rest - text;
}

/* containerd and CRI-O: "stdout F TEXT" after a timestamp, with P for all pieces but the last. */
static bool unwrap_cri(struct unwrapper *unwrapper, char *text, size_t length, int depth)
{
    const char *at = text;
    if (!(scan_text(&at, "stdout ") || scan_text(&at, "stderr ")) || (*at != 'P' && *at != 'F') ||
        (at[1] && at[1] != ' '))
        return false;
    size_t skipped = at + 1 + (at[1] == ' ') - text;
    unwrap_piece(unwrapper, text + skipped, length - skipped, depth + 1, text[strlen("std")],
                 *at == 'F');
    return true;
}

/* journald's short-monotonic form: "[123456.789012] ". */
static bool is_uptime_prefix(const char *text)
{
    text++;
    size_t whole = 0;
    while (is_digit(text[whole]))
        whole++;
    const char *fraction = text + whole + 1;
    if (text[whole] != '.' && text[whole] != ',')
        return false;
    for (text = fraction; is_digit(*text);)
        text++;
    return text - fraction == strlen("789012") && begins_with(text, "] ");
}

/* No wrapper begins as the JVM's decorations and V8's lines do. */
static ALWAYS_INLINE bool is_bare(const char *text)
{
    return *text == '[' && is_digit(text[1]) && !is_uptime_prefix(text);
}

void unwrap_text(struct unwrapper *unwrapper, char *text, size_t length, int depth)
{
    for (; depth < DEPTH_LIMIT && !is_bare(text); depth++) {
        size_t skipped = measure_timestamp(text, length);
        if (skipped && unwrap_cri(unwrapper, text + skipped, length - skipped, depth))
            return;
        if (!skipped && unwrap_json(unwrapper, text, length, depth))
            return;

        skipped = skipped ? skipped : take_kubectl_prefix(unwrapper, text);
        skipped = skipped ? skipped : take_compose_prefix(unwrapper, text);
        skipped = skipped ? skipped : take_syslog_prefix(unwrapper, text, length);
        if (!skipped)
            break;
        text += skipped;
        length -= skipped;
    }

    struct message message = {unwrapper->stream, text, length, unwrapper->line_number};
    unwrapper->out_of_memory |= !unwrapper->visit(unwrapper->context, &message);
}

bool unwrap_line(void *context, char *line, size_t length)
{
    struct unwrapper *unwrapper = context;
    unwrapper->line_number++;
    *unwrapper->stream = '\0';
    if (!unwrapper->csv.separator && is_bare(line) && line[length - 1] != '"')
        unwrapper->out_of_memory |=
            !unwrapper->visit(unwrapper->context, &(struct message){unwrapper->stream, line, length,
                                                                    unwrapper->line_number, true});
    else if (!unwrap_csv(unwrapper, line, length))
        unwrap_text(unwrapper, line, length, 0);
    return !unwrapper->out_of_memory;
}

bool unwrap_finish(struct unwrapper *unwrapper)
{
    struct text_buffer *row = &unwrapper->csv.row;
    *unwrapper->stream = '\0';
    if (row->length)
        unwrap_text(unwrapper, row->text, row->length, DEPTH_LIMIT);
    free(row->text);

    FOR_EACH(partial, &unwrapper->partials) {
        memcpy(unwrapper->stream, partial->stream, sizeof(partial->stream));
        pass_on_partial(unwrapper, partial, DEPTH_LIMIT);
    }
    ARRAY_FREE(&unwrapper->partials);
    map_free(&unwrapper->partial_of_stream);
    return !unwrapper->out_of_memory;
}
