#include "cli/command.h"
#include "instruments/counters/event_listing.h"
#include "render/formats/event_listing.h"

#include <errno.h>

struct settings {
    const char *encode;
    const char *format;
};

static const struct option_spec options[] = {
    {"encode", 0, "EVENT", "Show what EVENT resolves to on each PMU, and open nothing.",
     OPTION_TEXT, offsetof(struct settings, encode)},
    {"format", 0, "FORMAT", "text or json.", OPTION_TEXT, offsetof(struct settings, format)},
    {0},
};

static int list_main(int argc, char **argv);

const struct command list_command = {
    .name = "list",
    .summary = "List the events that can be counted, and their encodings",
    .usage = "[OPTION...] [PATTERN]\n--encode EVENT [--format json]",
    .description =
        "Shows each event, its encoding, and whether this user can open it here.\n"
        "PATTERN is a part of a name, a wildcard, or a kind: hw, sw, cache, portable, pmu, libpfm "
        "or tracepoint. Tracepoints are shown only for a pattern.",
    .options = options,
    .examples = "sojourn list\n"
                "sojourn list 'sched:*'\n"
                "sojourn list --encode 'cpu/event=0x3c,umask=1/' --format json",
    .main = list_main,
};

static int list_main(int argc, char **argv)
{
    static struct settings settings;
    char **words = command_parse(&list_command, argc, argv, &settings);
    if (words[0] && (words[1] || settings.encode))
        return command_fail(&list_command, "list takes one pattern, or --encode; quote a wildcard");
    bool as_json = command_wants_json(&list_command, settings.format);

    const char *pattern = words[0] ? words[0] : "";
    struct event_listing listing = {0};
    struct error error;
    int result = settings.encode ? event_listing_encode(&listing, settings.encode, &error)
                                 : event_listing_search(&listing, pattern, &error);
    if (result == -ENOENT && !settings.encode && as_json)
        result = 0; /* An empty list says as much. */
    if (result == 0)
        (as_json ? event_listing_print_json : event_listing_print_text)(&listing, stdout);
    event_listing_free(&listing);
    return command_status(result, &error);
}
