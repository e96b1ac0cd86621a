#include "model/records/call_site.h"

#include "model/profile.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_frame(FILE *stream, const struct frame *frame, bool as_call_site)
{
    for (const char *at = frame->function; *at; at++)
        fputc_unlocked(*at == '\n' ? ' ' : *at, stream);
    if (as_call_site && known_or(frame->offset, 0))
        fprintf(stream, "+0x%" PRIx64, frame->offset);
    if (as_call_site && frame->file && known(frame->line))
        fprintf(stream, " (%s:%" PRId64 ")", basename(frame->file), frame->line);
}

const char *call_site_text(struct pool *pool, const struct frame *frame)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;

    print_frame(stream, frame, true);
    const char *kept = fclose(stream) == 0 ? pool_intern(pool, text, size) : NULL;
    free(text);
    return kept;
}

char *stack_lines(const struct profile *profile, int64_t stack, bool call_sites)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;

    for (int64_t at = stack; known(at); at = stack_caller(profile, at)) {
        fputs(at == stack ? "" : "\n", stream);
        print_frame(stream, stack_frame(profile, at), call_sites);
    }
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}

size_t call_site_symbol_length(const char *site)
{
    size_t length = strlen(site);
    if (length == 0 || site[length - 1] != ')')
        return length;
    size_t digits = length - 1;
    while (digits > 0 && isdigit((unsigned char)site[digits - 1]))
        digits--;
    if (digits == 0 || digits == length - 1 || site[digits - 1] != ':')
        return length;

    int open = 1; /* A file's name may have brackets of its own. */
    for (size_t at = digits - 1; at > 0; at--) {
        open += (site[at] == ')') - (site[at] == '(');
        if (!open)
            return site[at - 1] == ' ' ? at - 1 : length;
    }
    return length;
}

size_t call_site_function_length(const char *site)
{
    size_t length = call_site_symbol_length(site);
    size_t digits = length;
    while (digits > 0 && isxdigit((unsigned char)site[digits - 1]))
        digits--;
    bool has_offset = digits < length && digits > 3 && memcmp(site + digits - 3, "+0x", 3) == 0;
    return has_offset ? digits - 3 : length;
}

struct frame call_site_parse(struct pool *pool, const char *text)
{
    size_t name_length = call_site_function_length(text);
    const char *source = text + call_site_symbol_length(text); /* " (file.c:88)" */
    struct frame frame = {pool_intern(pool, text, name_length), .line = UNKNOWN, .offset = UNKNOWN};
    if (text[name_length] == '+')
        frame.offset = (int64_t)strtoull(text + name_length + 1, NULL, 16);

    if (*source) {
        const char *colon = strrchr(source, ':');
        frame.file = pool_intern(pool, source + 2, colon - source - 2);
        frame.line = strtoll(colon + 1, NULL, 10);
    }
    return frame;
}
