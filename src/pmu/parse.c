/* The syntax of a list of events. What its names mean is in resolve.c. */
#include "base/text.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#define MODIFIERS "ukhIGHpPSDWeb"
#define BLANKS " \t\r\n"

enum {
    MODIFIER_BYTES = 16,
    CONTEXT_BYTES = 60, /* Of the text shown on either side of a mistake. */
};

struct parser {
    const char *text;
    const char *at;
    int groups;
    struct resolution resolution;
};

static int refuse(const struct parser *parser, const char *at, const char *problem)
{
    int before = (int)min64(at - parser->text, CONTEXT_BYTES);
    return FAIL(parser->resolution.error, EINVAL,
                "event syntax error at column %d: %s: %s%.*s<HERE>%.*s",
                (int)(at - parser->text) + 1, problem, at - before > parser->text ? "..." : "",
                before, at - before, CONTEXT_BYTES, at);
}

static bool are_modifiers(const char *text)
{
    return *text && !text[strspn(text, MODIFIERS)] && strlen(text) < MODIFIER_BYTES;
}

/* `at` is where `text` stands in the list. */
static int check_modifiers(const struct parser *parser, const char *text, const char *at)
{
    if (are_modifiers(text))
        return 0;
    return refuse(parser, at + strspn(text, MODIFIERS), "expected a modifier (" MODIFIERS ")");
}

static uint32_t parse_access(const char *text)
{
    if (text[strspn(text, "rwx")])
        return 0;
    return (strchr(text, 'r') ? HW_BREAKPOINT_R : 0) | (strchr(text, 'w') ? HW_BREAKPOINT_W : 0) |
           (strchr(text, 'x') ? HW_BREAKPOINT_X : 0);
}

/* mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]. `word` is our copy of what stands at `start`. */
static int parse_breakpoint(struct parser *parser, char *word, const char *start)
{
    char *rest = word + strlen("mem:");
    char *length = strsep(&rest, ":");
    const char *address = strsep(&length, "/");
    uint64_t location = 0;
    uint64_t bytes = 0;
    if (!address || !terms_parse_number(address, &location))
        return refuse(parser, start + strlen("mem:"), "expected an address");
    if (length && (!terms_parse_number(length, &bytes) || !bytes || bytes > 8))
        return refuse(parser, start + (length - word), "expected a length of 1 to 8 bytes");

    uint32_t access = HW_BREAKPOINT_RW;
    if (rest && !are_modifiers(rest)) {
        const char *letters = strsep(&rest, ":");
        access = parse_access(letters);
        if (!access)
            return refuse(parser, start + (letters - word), "expected r, w, rw or x");
    }
    if (rest && check_modifiers(parser, rest, start + (rest - word)) < 0)
        return -EINVAL;

    parser->resolution.modifiers = rest ? rest : "";
    struct pmu_event event;
    event_begin(&event, &parser->resolution, "breakpoint");
    event.attributes.type = PERF_TYPE_BREAKPOINT;
    event.attributes.bp_addr = location;
    event.attributes.bp_type = access;
    event.attributes.bp_len = bytes ? bytes : (access == HW_BREAKPOINT_X ? sizeof(long) : 4);
    return event_emit(&event, &parser->resolution);
}

static int check_terms(const struct parser *parser, const char *terms, const char *at)
{
    for (const char *term = terms; *terms; term++) {
        size_t length = strcspn(term, ",");
        size_t name_length = strcspn(term, ",=");
        if (name_length == strspn(term, BLANKS))
            return refuse(parser, at + (term - terms), "expected a term");
        if (name_length + 1 == length)
            return refuse(parser, at + (term - terms) + length, "expected a value");
        term += length;
        if (!*term)
            break;
    }
    return 0;
}

/* PMU/TERMS/[MODIFIERS] */
static int parse_with_terms(struct parser *parser, char *word, const char *start)
{
    char *terms = strchr(word, '/');
    char *modifiers = strrchr(word, '/');
    if (terms == word)
        return refuse(parser, start, "expected the name of a PMU");

    *terms++ = '\0';
    *modifiers++ = '\0';
    bool has_modifiers = *modifiers;
    modifiers += *modifiers == ':';
    if (check_terms(parser, terms, start + (terms - word)) < 0 ||
        (has_modifiers && check_modifiers(parser, modifiers, start + (modifiers - word)) < 0))
        return -EINVAL;
    parser->resolution.modifiers = modifiers;
    return resolve_on_pmus(&parser->resolution, word, terms);
}

/* NAME[:MODIFIERS], where the names of tracepoints and of libpfm4 hold colons too. */
static int parse_name(struct parser *parser, char *word, const char *start)
{
    struct resolution *resolution = &parser->resolution;
    char *colon = strrchr(word, ':');
    if (colon && (colon == word || !colon[1]))
        return refuse(parser, start + (colon - word) + (colon > word), "expected a name");
    if (colon && are_modifiers(colon + 1)) {
        *colon = '\0';
        resolution->modifiers = colon + 1;
        return resolve_name(resolution, word);
    }

    int result = resolve_name(resolution, word);
    if (result != -ENOENT || !colon)
        return result;

    /* If what comes before the colon is an event, the mistake is after it. */
    struct error ignored;
    struct resolution trial = {word, "", "", .error = &ignored};
    *colon = '\0';
    if (strchr(word, ':') || resolve_name(&trial, word) < 0)
        return result;
    return check_modifiers(parser, colon + 1, start + (colon + 1 - word));
}

/* Moves to the end of an event. Between slashes, commas are part of it. */
static int skip_event(struct parser *parser, bool is_breakpoint)
{
    parser->at += strcspn(parser->at, is_breakpoint ? ",{}" BLANKS : "/,{}" BLANKS);
    if (*parser->at != '/')
        return 0;
    parser->at += 1 + strcspn(parser->at + 1, "/{}");
    if (*parser->at != '/')
        return refuse(parser, parser->at, "expected a closing '/'");
    parser->at += 1 + strcspn(parser->at + 1, "/,{}" BLANKS);
    return *parser->at == '/' ? refuse(parser, parser->at, "expected ',' or the end") : 0;
}

static int parse_event(struct parser *parser)
{
    const char *start = parser->at += strspn(parser->at, BLANKS);
    bool is_breakpoint = starts_with(start, "mem:");
    if (skip_event(parser, is_breakpoint) < 0)
        return -EINVAL;
    size_t length = parser->at - start;
    if (!length)
        return refuse(parser, start, "expected an event");
    if (length >= EVENT_NAME_BYTES)
        return refuse(parser, start, "an event is at most 255 bytes long");

    char typed[EVENT_NAME_BYTES];
    char word[EVENT_NAME_BYTES];
    text_copy(typed, length + 1, start);
    text_copy(word, length + 1, start);
    struct resolution *resolution = &parser->resolution;
    resolution->typed = typed;
    resolution->modifiers = "";
    resolution->terms = NULL;
    resolution->instances = 0;

    int result;
    if (is_breakpoint)
        result = parse_breakpoint(parser, word, start);
    else if (strchr(word, '/'))
        result = parse_with_terms(parser, word, start);
    else
        result = parse_name(parser, word, start);
    resolution->typed = resolution->modifiers = resolution->terms = NULL;
    resolution->index++;
    parser->at += strspn(parser->at, BLANKS);
    return result;
}

static int parse_group(struct parser *parser)
{
    const char *closing = parser->at + 1 + strcspn(parser->at + 1, "{}");
    if (*closing != '}')
        return refuse(parser, closing, *closing ? "groups do not nest" : "expected a closing '}'");

    const char *end = closing + 1;
    char modifiers[MODIFIER_BYTES + 1] = "";
    if (*end == ':') {
        size_t length = strcspn(++end, "," BLANKS);
        text_copy(modifiers, min64((int64_t)length + 1, sizeof(modifiers)), end);
        if (check_modifiers(parser, modifiers, end) < 0)
            return -EINVAL;
        end += length;
    }
    parser->resolution.group = ++parser->groups;
    parser->resolution.group_modifiers = modifiers;

    int result;
    do {
        parser->at++;
        result = parse_event(parser);
    } while (!result && *parser->at == ',');
    parser->resolution.group = 0;
    parser->resolution.group_modifiers = "";
    if (!result && parser->at != closing)
        return refuse(parser, parser->at, "expected ',' or '}'");
    parser->at = end + strspn(end, BLANKS);
    return result;
}

int event_parse(const char *text, event_visitor *visit, void *context, struct error *error)
{
    struct parser parser = {
        .text = text,
        .at = text,
        .resolution = {.group_modifiers = "", .visit = visit, .context = context, .error = error},
    };
    for (;; parser.at++) {
        parser.at += strspn(parser.at, BLANKS);
        /* A group may have a name, which perf does not show either. */
        const char *brace = parser.at + strcspn(parser.at, "{}/,:" BLANKS);
        if (*brace == '{')
            parser.at = brace;
        int result = *parser.at == '{' ? parse_group(&parser) : parse_event(&parser);
        if (result || !*parser.at)
            return result;
        if (*parser.at != ',')
            return refuse(&parser, parser.at, "expected ',' or the end");
    }
}
