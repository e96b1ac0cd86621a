#include "model/ops/lock_filter.h"

#include "base/text.h"
#include "model/ops/arrange.h"
#include "model/ops/filter.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
    CALL_SITE_BYTES = 1024
};

/* What a filter looks at, in any kind of record. */
struct subject {
    const char *space;
    enum lock_event event;
    const char *lock;
    const char *address;
    const char *caller;
    int64_t stack;
};

static bool is_hexadecimal(const char *text)
{
    return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

static bool parse_number(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, is_hexadecimal(text) ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

int selector_parse(struct selector *selector, const char *text, struct error *error)
{
    *selector = (struct selector){0};
    if (strlen(text) >= sizeof(selector->name))
        return FAIL(error, EINVAL, "a name can have at most %zu bytes", sizeof(selector->name) - 1);
    text_copy(selector->name, sizeof(selector->name), text);
    /* C++ names have commas of their own, inside brackets. */
    char *comma = strrchr(selector->name, ',');
    if (comma && !strpbrk(comma, ">)")) {
        *comma = '\0';
        if (!parse_number(comma + 1, &selector->size) || !selector->size)
            return FAIL(error, EINVAL,
                        "'%s' is not a size in bytes; give several names with an option each",
                        comma + 1);
    }
    if (!*selector->name)
        return FAIL(error, EINVAL, "the name is empty");
    if (!is_hexadecimal(selector->name))
        return 0;
    if (!parse_number(selector->name, &selector->address))
        return FAIL(error, EINVAL, "'%s' is not an address", selector->name);
    *selector->name = '\0';
    selector->size += !selector->size;
    return 0;
}

size_t lock_family_length(const char *lock)
{
    const char *address = strstr(lock, "[0x");
    if (address)
        return address - lock;
    /* In a lock that is named by where it was initialised, the offset is one of code. */
    return strchr(lock, '@') ? strlen(lock) : call_site_function_length(lock);
}

static bool has_address(const struct selector *selector, const char *address)
{
    return address && is_hexadecimal(address) &&
           strtoull(address, NULL, 16) - selector->address < selector->size;
}

static bool has_name(const struct selector *selector, const char *text, size_t length)
{
    char name[CALL_SITE_BYTES];
    text_copy(name, (size_t)min64((int64_t)length + 1, sizeof(name)), text);
    return pattern_matches(selector->name, name);
}

/* `length` is that of the text's bare name, which an offset may follow. */
static bool selects(const struct selector *selector, const char *text, size_t length)
{
    if (!*selector->name)
        return has_address(selector, text);
    uint64_t offset = text[length] == '+' ? strtoull(text + length + 1, NULL, 16) : 0;
    if (has_name(selector, text, length))
        return !selector->size || offset < selector->size;
    return has_name(selector, text, call_site_symbol_length(text)) ||
           has_name(selector, text, strlen(text));
}

static bool wants_lock(const struct lock_filter *filter, const struct subject *subject)
{
    FOR_EACH(selector, &filter->locks) {
        if (!*selector->name && has_address(selector, subject->address))
            return true;
        if (subject->lock && selects(selector, subject->lock, lock_family_length(subject->lock)))
            return true;
    }
    return !filter->locks.count;
}

static bool wants_site(const struct lock_filter *filter, const char *site)
{
    FOR_EACH(selector, &filter->functions) {
        if (site && selects(selector, site, call_site_function_length(site)))
            return true;
    }
    return !filter->functions.count;
}

static bool wants_function(const struct lock_filter *filter, struct profile *profile,
                           const struct subject *subject)
{
    bool wanted = wants_site(filter, subject->caller);
    for (int64_t at = subject->stack; !wanted && known(at); at = stack_caller(profile, at))
        wanted = wants_site(filter, call_site_text(&profile->pool, stack_frame(profile, at)));
    return wanted;
}

static bool wants_space(const struct lock_filter *filter, const char *space)
{
    return !filter->space || same_text(space, filter->space);
}

static bool wants(const struct lock_filter *filter, struct profile *profile, enum list list,
                  size_t index)
{
    if (list == LIST_lock_watches) {
        const struct lock_watch *watch = &profile->lock_watches.items[index];
        return wants_space(filter, watch->space) &&
               lock_watch_events(watch) & ~filter->unwanted_events;
    }
    struct subject subject;
    char cpu[32];
    if (list == LIST_locks) {
        const struct lock *lock = &profile->locks.items[index];
        subject = (struct subject){lock->space,  lock_event_named(lock->event),
                                   lock->lock,   lock->address,
                                   lock->caller, lock->stack};
    } else if (list == LIST_lock_traces) {
        const struct lock_trace *trace = &profile->lock_traces.items[index];
        subject = (struct subject){trace->space,  lock_event_named(trace->event),
                                   trace->lock,   trace->address,
                                   trace->caller, trace->stack};
    } else {
        const struct sample *sample = &profile->samples.items[index];
        snprintf(cpu, sizeof(cpu), "cpu[%d]", (int)known_or(sample->cpu, -1));
        subject = (struct subject){sample->space, EVENT_PROFILE,  cpu,
                                   NULL,          sample->caller, sample->stack};
    }
    return !(filter->unwanted_events >> subject.event & 1) && wants_space(filter, subject.space) &&
           wants_lock(filter, &subject) && wants_function(filter, profile, &subject);
}

bool lock_filter_apply(const struct lock_filter *filter, struct profile *profile)
{
    static const enum list lists[] = {LIST_locks, LIST_lock_traces, LIST_samples,
                                      LIST_lock_watches};
    size_t before = 0;
    size_t after = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        size_t count = profile_count(profile, lists[i]);
        bool *keep = profile_calloc(profile, count, sizeof(*keep));
        if (!keep)
            return false;
        for (size_t index = 0; index < count; index++)
            keep[index] = wants(filter, profile, lists[i], index);
        profile_keep(profile, lists[i], keep);
        free(keep);
        if (lists[i] != LIST_lock_watches) {
            before += count;
            after += profile_count(profile, lists[i]);
        }
    }
    return before && !after;
}

void lock_filter_free(struct lock_filter *filter)
{
    ARRAY_FREE(&filter->locks);
    ARRAY_FREE(&filter->functions);
}
