/* The terms between an event's slashes, and the bits that sysfs says they fill. */
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <string.h>

enum {
    TERMS_BYTES = 512,
    CONFIG_WORDS = 4
};

struct term {
    char *name;
    char *value; /* NULL for a bare name. */
};

struct format {
    int word;
    uint64_t mask;
};

static bool parse_digits(const char *text, int base, uint64_t *value)
{
    if (!*text || text[strspn(text, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    errno = 0;
    *value = strtoull(text, NULL, base);
    return errno == 0;
}

bool terms_parse_number(const char *text, uint64_t *value)
{
    return strncasecmp(text, "0x", 2) == 0 ? parse_digits(text + 2, 16, value)
                                           : parse_digits(text, 10, value);
}

bool terms_parse_raw(const char *text, uint64_t *value)
{
    return *text == 'r' && parse_digits(text + (starts_with(text, "r0x") ? 3 : 1), 16, value);
}

static char *trim(char *text)
{
    static const char edges[] = " \t\r\n'";
    text += strspn(text, edges);
    for (size_t length = strlen(text); length && strchr(edges, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool next_term(char **rest, struct term *term)
{
    if (!*rest || !**rest)
        return false;
    char *text = strsep(rest, ",");
    char *equals = strchr(text, '=');
    if (equals)
        *equals = '\0';
    *term = (struct term){trim(text), equals ? trim(equals + 1) : NULL};
    return true;
}

/* 0 to 3 for config to config3, or -1. */
static int config_word(const char *name, size_t length)
{
    static const char *const names[CONFIG_WORDS] = {"config", "config1", "config2", "config3"};
    for (int word = 0; word < CONFIG_WORDS; word++) {
        if (strlen(names[word]) == length && strncasecmp(name, names[word], length) == 0)
            return word;
    }
    return -1;
}

/* "config1:1,6-10,44" */
static bool parse_format(const char *text, struct format *format)
{
    size_t length = strcspn(text, ":");
    struct cpus bits; /* The notation is that of a list of CPUs. */
    if (!text[length] || !cpus_parse(text + length + 1, &bits) || cpus_next(&bits, 63) >= 0)
        return false;
    *format = (struct format){config_word(text, length), bits.words[0]};
    return format->word >= 0;
}

static int find_format(const struct pmu_event *event, const char *name, struct format *format,
                       struct error *error)
{
    char text[EVENT_NAME_BYTES];
    *format = (struct format){config_word(name, strlen(name)), UINT64_MAX};
    if (format->word >= 0)
        return 0;
    if (!sysfs_find(event->pmu, "format", name, text))
        return -ENOENT;

    struct sysfs_path path = sysfs_pmu_path(event->pmu, "format/%s", text);
    if (file_read(path.text, text, sizeof(text)) <= 0 || !parse_format(text, format))
        return FAIL(error, EIO, "%s does not hold a format such as config:0-7", path.text);
    return 0;
}

/* The value's bits fill the mask from the lowest up. */
static void deposit(struct pmu_event *event, struct format format, uint64_t value)
{
    uint64_t bits = 0;
    for (uint64_t rest = format.mask; rest; rest &= rest - 1, value >>= 1)
        bits |= value & 1 ? rest & -rest : 0;
    __u64 *words[] = {&event->attributes.config, &event->attributes.config1,
                      &event->attributes.config2};
    if (format.word < (int)COUNT_OF(words))
        *words[format.word] = (*words[format.word] & ~format.mask) | bits;
    else
        event->config3 = (event->config3 & ~format.mask) | bits;
}

static int apply_field(struct pmu_event *event, struct term term,
                       const struct resolution *resolution)
{
    struct format format;
    int result = find_format(event, term.name, &format, resolution->error);
    if (result < 0)
        return result;

    int width = __builtin_popcountll(format.mask);
    uint64_t most = UINT64_MAX >> (64 - width);
    uint64_t value = 1;
    errno = 0;

    bool is_number = !term.value || terms_parse_number(term.value, &value);
    if (!is_number && errno != ERANGE)
        return FAIL(resolution->error, EINVAL, "in '%s', %s takes a number, not '%s'",
                    resolution->typed, term.name, term.value);
    if (!is_number || value > most)
        return FAIL(
            resolution->error, ERANGE,
            "in '%s', %s is too wide for the field '%s', which has %d %s (at most %#" PRIx64 ")",
            resolution->typed, term.value, term.name, width, plural(width, "bit", "bits"), most);
    deposit(event, format, value);
    return 0;
}

static bool is_sampling_term(const char *name)
{
    static const char *const names[] = {"period", "freq", "time", "call-graph", "stack-size"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static bool read_beside(const struct pmu_event *event, const char *name, const char *ending,
                        char *text, size_t size)
{
    return file_read(sysfs_pmu_path(event->pmu, "events/%s%s", name, ending).text, text, size) > 0;
}

static void read_properties(struct pmu_event *event, const char *name)
{
    char text[128];
    if (read_beside(event, name, ".scale", text, sizeof(text))) {
        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
        double scale = plain ? strtod_l(text, NULL, plain) : 0;
        event->scale = isfinite(scale) && scale > 0 ? scale : 1;
        if (plain)
            freelocale(plain);
    }

    if (read_beside(event, name, ".unit", text, sizeof(text)))
        text_copy(event->unit, sizeof(event->unit), trim(text));
    event->per_package = read_beside(event, name, ".per-pkg", text, sizeof(text)) && *text != '0';
    event->snapshot = read_beside(event, name, ".snapshot", text, sizeof(text)) && *text != '0';
}

static bool is_given(const char *terms, const char *name)
{
    char copy[TERMS_BYTES];
    char *rest = copy;
    text_copy(copy, sizeof(copy), terms);
    for (struct term term; next_term(&rest, &term);) {
        if (strcasecmp(term.name, name) == 0)
            return true;
    }
    return false;
}

/* Applies an event that sysfs names. `given` is all that the user typed between the slashes. */
static int apply_named(struct pmu_event *event, const char *name, const char *given,
                       const struct resolution *resolution)
{
    char terms[TERMS_BYTES];
    char *rest = terms;
    if (!read_beside(event, name, "", terms, sizeof(terms)))
        return FAIL(resolution->error, EIO, "cannot read the definition of %s/%s/ in sysfs",
                    event->pmu, name);

    for (struct term term; next_term(&rest, &term);) {
        if (is_given(given, term.name) || is_sampling_term(term.name))
            continue;
        if (term.value && strcmp(term.value, "?") == 0)
            return FAIL(resolution->error, EINVAL, "'%s' needs a value for %s, as in %s/%s,%s=1/",
                        resolution->typed, term.name, event->pmu, name, term.name);
        int result = apply_field(event, term, resolution);
        if (result == -ENOENT)
            return FAIL(resolution->error, EIO, "sysfs defines %s/%s/ by '%s', which has no format",
                        event->pmu, name, term.name);
        if (result < 0)
            return result;
    }
    read_properties(event, name);
    return 0;
}

static int refuse_term(const struct pmu_event *event, struct term term,
                       const struct resolution *resolution)
{
    struct suggestion suggestion = {term.name};
    if (!term.value)
        sysfs_each(sysfs_pmu_path(event->pmu, "events").text, suggestion_consider, &suggestion);
    sysfs_each(sysfs_pmu_path(event->pmu, "format").text, suggestion_consider, &suggestion);
    return suggestion_fail(&suggestion, resolution->error, "in '%s', %s has no %s '%s'",
                           resolution->typed, event->pmu, term.value ? "term" : "event or term",
                           term.name);
}

static int apply_term(struct pmu_event *event, struct term term, const char *given,
                      const struct resolution *resolution)
{
    char found[EVENT_NAME_BYTES];
    uint64_t raw;
    if (term.value && strcmp(term.name, "name") == 0) {
        text_copy(event->name, sizeof(event->name), term.value);
        return 0;
    }
    if (term.value && strcmp(term.name, "event") == 0 &&
        sysfs_find(event->pmu, "events", term.value, found))
        return apply_named(event, found, "", resolution);

    int result = apply_field(event, term, resolution);
    if (result != -ENOENT)
        return result;
    if (!term.value && sysfs_is_event(term.name) &&
        sysfs_find(event->pmu, "events", term.name, found))
        return apply_named(event, found, given, resolution);
    if (!term.value && terms_parse_raw(term.name, &raw)) {
        event->attributes.config = raw;
        return 0;
    }
    return is_sampling_term(term.name) ? 0 : refuse_term(event, term, resolution);
}

int terms_apply(struct pmu_event *event, const char *terms, const struct resolution *resolution)
{
    char copy[TERMS_BYTES];
    char *rest = copy;
    text_copy(copy, sizeof(copy), terms);
    int result = 0;
    for (struct term term; !result && next_term(&rest, &term);)
        result = apply_term(event, term, terms, resolution);
    return result;
}
