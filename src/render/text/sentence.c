#include "render/text/sentence.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* How much of each a label keeps. */
enum {
    PATH_BYTES = 40,
    NAME_BYTES = 93,
    FUNCTION_BYTES = 120
};

void say(struct sentence *sentence, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(sentence->text + sentence->length, SENTENCE_BYTES - sentence->length,
                           format, arguments);
    va_end(arguments);
    sentence->length = (size_t)clamp64((int64_t)sentence->length + length, 0, SENTENCE_BYTES - 1);
}

struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof(phrase.text), format, arguments);
    va_end(arguments);
    return phrase;
}

struct phrase format_counted(int64_t count, const char *noun)
{
    return phrase_of("%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

struct phrase region_label(const struct profile *profile, int64_t region)
{
    struct phrase label = {""};
    char *path = profile_region_label(profile, region);
    if (!path)
        return label;

    size_t length = strlen(path);
    const char *tail = path;
    if (length > PATH_BYTES) {
        size_t name_length = strlen(profile->regions.items[region].name);
        tail += length - clamp64((int64_t)name_length, PATH_BYTES, NAME_BYTES);
        const char *slash = strchr(tail, '/');
        if (slash && slash < path + length - name_length)
            tail = slash;
        while ((*tail & 0xc0) == 0x80)
            tail++;
    }

    snprintf(label.text, sizeof(label.text), "%s%s", tail == path ? "" : "..", tail);
    free(path);
    return label;
}

struct phrase call_site_label(const char *call_site)
{
    call_site = call_site ? call_site : "n/a";
    const char *line = call_site + place_symbol_length(call_site);
    size_t length = *line ? place_function_length(call_site) : strlen(call_site);
    return phrase_of("%.*s%s", (int)min64((int64_t)length, FUNCTION_BYTES), call_site, line);
}
