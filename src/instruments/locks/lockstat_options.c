#include "instruments/locks/lockstat_options.h"

#include "base/number.h"
#include "base/text.h"
#include "instruments/sampling/sampling.h"
#include "linux/kernel_symbols.h"
#include "segment/locks.h"

#include <errno.h>
#include <string.h>

enum {
    GENERATED_DEPTH = 50
};

#define AT(member) offsetof(struct lockstat_settings, member)
#define FLAG(letter, member, help)                        \
    {                                                     \
        NULL, letter, NULL, help, OPTION_FLAG, AT(member) \
    }

const struct option_spec lockstat_options[] = {
    FLAG('C', contention, "Watch contention and barrier waits. This is the default."),
    FLAG('H', holds, "Watch how long user locks are held."),
    FLAG('A', all, "Watch both: the same as -CH."),
    FLAG('E', errors, "Watch errors on user locks: relocking, and unlocking another's lock."),
    FLAG('I', profile, "Profile the CPUs by sampling."),
    {NULL, 'i', "RATE", "Samples a second for -I. Default: 97.", OPTION_INTEGER, AT(rate_hz), 1,
     SAMPLER_HIGHEST_HZ},
    {NULL, 'e', "LIST",
     "Watch these events: names, numbers or ranges, with commas. `-e list` prints them all.",
     OPTION_TEXTS, AT(event_lists)},
    FLAG('b', view.counts_only, "Show counts only."),
    FLAG('t', times, "Show times too. This is the default."),
    FLAG('h', view.histograms, "Show histograms of the times too."),
    {NULL, 's', "DEPTH", "Show histograms, and stacks of up to DEPTH frames.", OPTION_INTEGER,
     AT(view.depth), 1, LOCKSTAT_DEPTH_LIMIT},
    {NULL, 'n', "RECORDS", "Keep at most so many records, or traced events.", OPTION_INTEGER,
     AT(records), 1, LOCKSTAT_RECORD_LIMIT},
    {NULL, 'l', "LOCK[,SIZE]",
     "Only this lock: a name, a wildcard or a 0x address. May be repeated.", OPTION_TEXTS,
     AT(locks)},
    {NULL, 'f', "FUNCTION[,SIZE]",
     "Only events whose caller is this function, or with -s whose stack has it. May be repeated.",
     OPTION_TEXTS, AT(functions)},
    {NULL, 'd', "NS", "Only events that last at least NS nanoseconds.", OPTION_INTEGER,
     AT(shortest_ns), 0, INT64_MAX},
    FLAG('T', view.traces, "Trace each event, and show them in order of time."),
    FLAG('c', view.whole_arrays,
         "Coalesce the locks of one array, or of one kind of kernel object."),
    FLAG('k', view.whole_functions, "Coalesce the call sites within a function."),
    FLAG('g', view.generated, "Charge events to every function on their stack. Implies -s 50."),
    FLAG('w', view.any_caller, "Wherever: tell events apart only by lock."),
    FLAG('W', view.any_lock, "Whichever: tell events apart only by caller."),
    FLAG('R', view.rates, "Show events a second, not counts."),
    FLAG('p', view.parsable, "Parsable: a line for each row, with tabs between the fields."),
    FLAG('P', view.by_time, "Sort by total time, not by count."),
    {NULL, 'D', "COUNT", "Show only the top COUNT rows of each section.", OPTION_INTEGER,
     AT(view.top), 1, INT64_MAX},
    {"user", 0, NULL, "Only the command's user locks.", OPTION_FLAG, AT(user)},
    {"kernel", 0, NULL, "Only kernel locks, and those of the whole system.", OPTION_FLAG,
     AT(kernel)},
    {"pid", 0, "PID",
     "Only the kernel locks of a running process, and of its present and future children.",
     OPTION_INTEGER, AT(pid), 1, INT32_MAX},
    {"read", 0, "FILE", "Report on a recording, and measure nothing. May be repeated.",
     OPTION_TEXTS, AT(recordings)},
    OUTPUT_OPTIONS(lockstat_settings, "stdout"),
    SAVE_OPTION(lockstat_settings),
    {0},
};

bool lockstat_lists_events(const struct lockstat_settings *settings)
{
    return settings->event_lists.count == 1 && strcmp(settings->event_lists.items[0], "list") == 0;
}

void lockstat_print_events(FILE *stream)
{
    static const char letters[] = {
        [LOCK_CONTENTION] = 'C', [LOCK_IMBALANCE] = 'C', [LOCK_HOLD] = 'H', [LOCK_ERROR] = 'E'};
    for (int event = 0; event < EVENT_COUNT; event++) {
        const struct lock_event_type *type = &lock_event_types[event];
        fprintf(stream, "%2d  %-15s -%c  %s\n", event, type->name, letters[type->class],
                type->title);
    }
    fprintf(stream, "%2s  %-15s -I  %s\n", "", "profile", "Profiling interrupt");
}

/* The set that a name, a number or a range stands for; empty if it is none of those. */
static uint32_t events_named(char *word)
{
    if (strcmp(word, "profile") == 0)
        return PROFILE_EVENTS;
    if (lock_event_named(word) != EVENT_COUNT)
        return UINT32_C(1) << lock_event_named(word);

    const char *cursor = word;
    int64_t first = number_scan(&cursor);
    int64_t last = first;
    if (*cursor && (*cursor != '-' || !number_parse(cursor + 1, 0, EVENT_COUNT - 1, &last)))
        return 0;
    if (first < 0 || first > last || last >= EVENT_COUNT)
        return 0;
    return (UINT32_C(2) << last) - (UINT32_C(1) << first);
}

static int add_event_list(uint32_t *events, const char *list, struct error *error)
{
    do {
        char word[64];
        list += strspn(list, " ");
        size_t length = strcspn(list, ", ");
        text_copy(word, (size_t)min64((int64_t)length + 1, sizeof(word)), list);
        uint32_t named = events_named(word);
        if (!named)
            return FAIL(error, EINVAL, "there is no event '%s'; see `sojourn lockstat -e list`",
                        word);
        *events |= named;
        list += length + strspn(list + length, ", ");
    } while (*list);
    return 0;
}

static int choose_events(struct lockstat_settings *settings, struct error *error)
{
    uint32_t contention = lock_events_of(LOCK_CONTENTION) | lock_events_of(LOCK_IMBALANCE);
    uint32_t user_only =
        lock_events_of(LOCK_HOLD) | lock_events_of(LOCK_ERROR) | lock_events_of(LOCK_IMBALANCE);
    uint32_t events = (settings->all || settings->contention ? contention : 0) |
                      (settings->all || settings->holds ? lock_events_of(LOCK_HOLD) : 0) |
                      (settings->errors ? lock_events_of(LOCK_ERROR) : 0) |
                      (settings->profile ? PROFILE_EVENTS : 0);
    FOR_EACH(list, &settings->event_lists) {
        int result = add_event_list(&events, *list, error);
        if (result < 0)
            return result;
    }

    uint32_t usual = settings->recordings.count ? UINT32_MAX : contention;
    settings->events = events ? events : usual;
    if ((settings->kernel || settings->pid) && !(settings->events & ~user_only))
        return FAIL(error, EINVAL,
                    "the kernel has no tracepoints for holds, errors or barriers; "
                    "those are for the user locks of a command");
    if (settings->rate_hz && !(settings->events & PROFILE_EVENTS))
        return FAIL(error, EINVAL, "-i sets the rate of -I; add -I");
    return 0;
}

static bool has_format(const struct output *output, const char *name)
{
    const struct format *format = output_format(output);
    return format && strcmp(format->name, name) == 0;
}

/* For the formats that hold only one. */
static const char *main_table(const struct lockstat_settings *settings)
{
    if (settings->events == PROFILE_EVENTS)
        return "samples";
    return settings->view.traces && has_format(&settings->output, "csv") ? "lock_traces" : "locks";
}

static int choose_detail(struct lockstat_settings *settings, struct error *error)
{
    struct lock_view *view = &settings->view;
    if (view->counts_only && (settings->times || view->histograms || view->depth))
        return FAIL(error, EINVAL, "-b shows counts only, so it cannot go with -t, -h or -s");
    if (view->generated && view->traces)
        return FAIL(error, EINVAL, "-g adds events up and -T keeps them apart; choose one");

    view->histograms |= view->depth && !view->generated;
    if (view->generated && !view->depth)
        view->depth = GENERATED_DEPTH;

    const struct output *output = &settings->output;
    bool draws_stacks =
        has_format(output, "html") || has_format(output, "pprof") || has_format(output, "folded");
    settings->user_depth = view->depth ? view->depth : draws_stacks ? DEFAULT_STACK_DEPTH : 1;
    settings->output.view.table = main_table(settings);
    view->sampled = (settings->events & PROFILE_EVENTS) && !settings->recordings.count;
    return 0;
}

static int check_scope(const struct lockstat_settings *settings, bool has_command,
                       struct error *error)
{
    if (settings->user && settings->kernel)
        return FAIL(error, EINVAL,
                    "--user and --kernel exclude each other; for both, give neither");
    if (settings->user && settings->pid)
        return FAIL(error, EINVAL,
                    "user locks cannot be watched in a process that is already "
                    "running; start it with `sojourn lockstat COMMAND`");
    if (settings->recordings.count && (has_command || settings->pid || settings->records ||
                                       settings->shortest_ns || settings->rate_hz))
        return FAIL(error, EINVAL,
                    "--read measures nothing, so it takes no command, --pid, -n, -d or -i");
    if (!has_command && !settings->pid && !settings->kernel && !settings->recordings.count)
        return FAIL(error, EINVAL,
                    "lockstat needs a command, as in `sojourn lockstat ./server` or "
                    "`sojourn lockstat --kernel sleep 5`");
    return 0;
}

/* Call sites keep names and not addresses, so a range stands for the kernel's functions in it. */
static int add_functions_in(struct lock_filter *filter, struct selector range, struct error *error)
{
    struct kernel_symbols symbols = {0};
    int result = kernel_symbols_load(&symbols, KERNEL_SYMBOLS_PATH, error);
    size_t before = filter->functions.count;
    FOR_EACH(symbol, &symbols.by_address) {
        bool overlaps = symbol->start - range.address < range.size ||
                        (symbol->start < range.address && range.address < symbol->end);
        struct selector *selector = overlaps ? ARRAY_PUSH(&filter->functions) : NULL;
        if (selector)
            text_copy(selector->name, sizeof(selector->name), symbol->name);
    }

    kernel_symbols_free(&symbols);
    if (result == 0 && filter->functions.count == before)
        return FAIL(error, EINVAL, "no kernel function is there; give a user function by its name");
    return result;
}

static int add_selectors(struct lock_filter *filter, char letter, const struct texts *texts,
                         struct error *error)
{
    FOR_EACH(text, texts) {
        struct selector selector;
        struct error cause = {"out of memory"};
        int result = selector_parse(&selector, *text, &cause);
        if (result == 0 && letter == 'f' && !*selector.name) {
            result = add_functions_in(filter, selector, &cause);
        } else if (result == 0) {
            bool kept = letter == 'f' ? ARRAY_APPEND(&filter->functions, selector)
                                      : ARRAY_APPEND(&filter->locks, selector);
            result = kept ? 0 : -ENOMEM;
        }
        if (result < 0)
            return FAIL(error, -result, "cannot use -%c '%.80s': %s", letter, *text, cause.message);
    }
    return 0;
}

int lockstat_settle(struct lockstat_settings *settings, bool has_command, struct error *error)
{
    settings->output.view.locks = &settings->view;
    int result = choose_events(settings, error);
    if (result == 0)
        result = choose_detail(settings, error);
    if (result == 0)
        result = check_scope(settings, has_command, error);
    if (result == 0)
        result = add_selectors(&settings->filter, 'l', &settings->locks, error);
    return result == 0 ? add_selectors(&settings->filter, 'f', &settings->functions, error)
                       : result;
}

void lockstat_settings_free(struct lockstat_settings *settings)
{
    ARRAY_FREE(&settings->event_lists);
    ARRAY_FREE(&settings->locks);
    ARRAY_FREE(&settings->functions);
    ARRAY_FREE(&settings->recordings);
    lock_filter_free(&settings->filter);
}
