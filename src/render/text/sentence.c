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

void say_doing(struct sentence *sentence, enum state state, enum cause cause)
{
    static const char *const doings[STATE_COUNT + 1] = {
        [STATE_RUN] = "running",
        [STATE_SPIN] = "spinning for a lock",
        [STATE_LOCK] = "waiting for a lock",
        [STATE_GC] = "collecting garbage",
        [STATE_READY] = "waiting for a CPU",
        [STATE_SLEEP] = "asleep",
        [STATE_COUNT] = "waiting",
    };
    if (cause == CAUSE_NONE || cause == CAUSE_COUNT)
        say(sentence, "%s", doings[state]);
    else
        say(sentence, "%s for %s", state == STATE_RUN ? "spinning" : "waiting",
            cause_types[cause].words);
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

struct phrase threads_label(const struct groups *groups, const struct thread_group *group,
                            bool under_main)
{
    const char *program = groups->programs.items[group->program].name;
    if (group->main && !group->title)
        return phrase_of("%s", program);

    bool unnamed = !groups->each_thread && strcmp(group->name, program) == 0;
    const char *name = unnamed ? "other threads" : group->name;
    return under_main && !group->main ? phrase_of("%s", name) : phrase_of("%s: %s", program, name);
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
    const char *line = call_site + call_site_symbol_length(call_site);
    size_t length = *line ? call_site_function_length(call_site) : strlen(call_site);
    return phrase_of("%.*s%s", (int)min64((int64_t)length, FUNCTION_BYTES), call_site, line);
}
