/* The options of `sojourn stat`, and the job that they describe. */
#include "base/number.h"
#include "instruments/counters/stat_job.h"
#include "linux/task.h"
#include "session/launch.h"

#include <errno.h>
#include <string.h>

#define DEFAULT_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

/* What each -d adds. */
static const char *const detailed_events[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

#define AT(member) offsetof(struct stat_settings, member)

const struct option_spec stat_options[] = {
    {"event", 'e', "EVENTS", "Count these events; see `sojourn list`. May be repeated.",
     OPTION_TEXTS, AT(events)},
    {"detailed", 'd', NULL,
     "Also count data caches; twice, TLBs and the instruction cache; thrice, prefetches.",
     OPTION_COUNT, AT(detail)},
    {"all-user", 0, NULL, "Count only user mode, where an event names no mode.", OPTION_FLAG,
     AT(all_user)},
    {"all-kernel", 0, NULL, "The same for kernel mode.", OPTION_FLAG, AT(all_kernel)},
    {"all-cpus", 'a', NULL, "Count all that runs on every CPU.", OPTION_FLAG, AT(all_cpus)},
    {"cpu", 'C', "CPUS", "Count all that runs on these CPUs, such as 0,2-3.", OPTION_LIST,
     AT(cpus)},
    {"pid", 'p', "PIDS", "Count these running processes.", OPTION_LIST, AT(processes)},
    {"tid", 't', "TIDS", "Count these running threads.", OPTION_LIST, AT(threads)},
    {"no-inherit", 'i', NULL, "Leave out new threads and child processes.", OPTION_FLAG,
     AT(no_inherit)},
    {"no-aggr", 'A', NULL, "Show each CPU apart.", OPTION_FLAG, AT(splits[SPLIT_CPUS])},
    {"per-core", 0, NULL, "Show each core apart.", OPTION_FLAG, AT(splits[SPLIT_CORES])},
    {"per-cluster", 0, NULL, "Show each cluster of CPUs apart.", OPTION_FLAG,
     AT(splits[SPLIT_CLUSTERS])},
    {"per-die", 0, NULL, "Show each die apart.", OPTION_FLAG, AT(splits[SPLIT_DIES])},
    {"per-socket", 0, NULL, "Show each socket apart.", OPTION_FLAG, AT(splits[SPLIT_SOCKETS])},
    {"per-thread", 0, NULL, "Show each thread of -p or -t apart.", OPTION_FLAG,
     AT(splits[SPLIT_THREADS])},
    {"no-merge", 0, NULL, "Show each PMU of a wildcard or hybrid event apart.", OPTION_FLAG,
     AT(no_merge)},
    {"tenure", 0, "LOW,MID",
     "Set these thresholds of l2cache_counters while counting, and draw a histogram of the three "
     "ranges.",
     OPTION_TEXT, AT(tenure)},
    {"interval-print", 'I', "MS", "Print the counts of every MS milliseconds.", OPTION_INTEGER,
     AT(interval_ms), 1, INT32_MAX},
    {"interval-count", 0, "N", "Stop after N intervals.", OPTION_INTEGER, AT(interval_count), 1,
     INT32_MAX},
    {"delay", 'D', "MS", "Begin to count after MS milliseconds.", OPTION_INTEGER, AT(delay_ms), 0,
     INT32_MAX},
    {"timeout", 0, "MS", "Stop after MS milliseconds.", OPTION_INTEGER, AT(timeout_ms), 1,
     INT32_MAX},
    {"repeat", 'r', "N",
     "Run the command N times, and show the mean and its error. 0 shows each run, until Ctrl-C.",
     OPTION_INTEGER, AT(runs), 0, INT32_MAX},
    {"field-separator", 'x', "TEXT", "Print perf's CSV, with TEXT between the fields.", OPTION_TEXT,
     AT(separator)},
    {"json-output", 'j', NULL, "Print perf's JSON, an object a line.", OPTION_FLAG, AT(json_lines)},
    {"big-num", 'B', NULL, "Separate thousands, as is done on a terminal.", OPTION_FLAG,
     AT(big_numbers)},
    {"no-big-num", 0, NULL, "Never separate thousands.", OPTION_FLAG, AT(plain_numbers)},
    {"format", 0, "FORMAT", "text, or Sojourn's own json or csv.", OPTION_TEXT,
     AT(output.format_name)},
    {"output", 'o', "FILE", "Write the counts to FILE instead of stderr; - is stdout.", OPTION_TEXT,
     AT(output.path)},
    {"append", 0, NULL, "Add to the file of -o.", OPTION_FLAG, AT(append)},
    SAVE_OPTION(stat_settings),
    {0},
};

/* NULL if the options agree with each other. */
static const char *find_conflict(const struct stat_settings *settings, bool has_command)
{
    bool on_cpus = settings->all_cpus || settings->cpus;
    bool on_tasks = settings->processes || settings->threads;
    const char *format = settings->output.format_name;
    bool own_format = format && strcmp(format, "text") != 0;
    if (!has_command && !on_cpus && !on_tasks && !settings->events.count && !settings->tenure &&
        !settings->interval_ms && !settings->timeout_ms)
        return "stat needs a command, or -a, -C, -p or -t, as in `sojourn stat -- make`";
    if (on_cpus && on_tasks)
        return "-a and -C count CPUs, and -p and -t count tasks; choose one kind";
    if (settings->processes && settings->threads)
        return "-p and -t cannot be combined";

    int splits = 0;
    for (int split = 0; split < SPLIT_COUNT; split++)
        splits += settings->splits[split];

    if (splits > 1)
        return "-A and the --per options each choose what to show apart; give one";
    if (settings->splits[SPLIT_THREADS] && !on_tasks)
        return "--per-thread needs -p or -t; `sojourn run` shows the threads of a command";
    if (settings->all_user && settings->all_kernel)
        return "--all-user and --all-kernel cannot be combined";
    if (settings->runs != 1 && !has_command)
        return "-r needs a command to repeat";
    if (!settings->runs && (own_format || settings->output.save_pattern))
        return "-r 0 prints each run as it ends, which --format and --save cannot; use -x or -j";
    if (settings->interval_count && !settings->interval_ms)
        return "--interval-count needs -I";
    if ((settings->separator != NULL) + settings->json_lines + own_format > 1)
        return "-x, -j and --format each choose a layout; give one";
    return NULL;
}

static int parse_ids(struct stat_job *job, const char *text, struct error *error)
{
    const char *kind = job->ids_are_processes ? "process" : "thread";
    for (const char *rest = text;; rest++) {
        int64_t id = number_scan(&rest);
        if (id < 1 || id > INT32_MAX || (*rest && *rest != ','))
            return FAIL(error, EINVAL, "'%s' is not a list of %s numbers such as 12,34", text,
                        kind);
        if (!task_status(id, &(struct task_status){0}))
            return FAIL(error, ESRCH, "there is no %s %d", kind, (int)id);
        if (!thread_ids_add(&job->ids, id))
            return FAIL(error, ENOMEM, "out of memory");
        if (!*rest)
            return 0;
    }
}

static bool has_event(const struct event_list *events, const char *name)
{
    FOR_EACH(event, events) {
        if (strcasecmp(event->name, name) == 0)
            return true;
    }
    return false;
}

static int choose_events(struct stat_job *job, const struct stat_settings *settings,
                         struct error *error)
{
    struct event_list *events = &job->counting.events;
    int result = settings->tenure ? tenure_parse(settings->tenure, &job->tenure, error) : 0;
    FOR_EACH(text, &settings->events)
        result = result < 0 ? result : event_list_add(events, *text, error);

    for (size_t i = 0; settings->tenure && i < COUNT_OF(tenure_events) && result == 0; i++)
        result = has_event(events, tenure_events[i])
                     ? 0
                     : event_list_add(events, tenure_events[i], error);

    if (result == 0 && !events->count)
        result = event_list_add(events,
                                job->counting.system_wide ? "cpu-clock," DEFAULT_EVENTS
                                                          : "task-clock," DEFAULT_EVENTS,
                                error);
    for (int64_t i = 0; result == 0 && i < min64(settings->detail, COUNT_OF(detailed_events)); i++)
        result = event_list_add(events, detailed_events[i], error);

    FOR_EACH(event, events) {
        if ((settings->all_user || settings->all_kernel) && !event->modes_given &&
            event->scope != SCOPE_SHARED)
            event_apply_modifiers(event, settings->all_user ? "u" : "k");
    }
    return result;
}

/* How many events belong to a cluster or a package; or a negative errno, if tasks are counted. */
static int count_shared(struct stat_job *job, struct error *error)
{
    int shared = 0;
    FOR_EACH(event, &job->counting.events) {
        shared += event->scope == SCOPE_SHARED;
        if (job->ids.count && event_check_for_tasks(event, error) < 0)
            return FAIL(error, EOPNOTSUPP, "cannot count %s: %s", event->name, error->message);
    }
    return shared;
}

static char *describe_subject(const struct stat_job *job, const struct stat_settings *settings,
                              bool all_cpus)
{
    char *subject = NULL;
    int length;
    if (job->ids.count) {
        length = asprintf(&subject, "%s id '%s'", job->ids_are_processes ? "process" : "thread",
                          job->ids_are_processes ? settings->processes : settings->threads);
    } else if (settings->cpus) {
        length = asprintf(&subject, "'CPU(s) %s'", settings->cpus);
    } else {
        char *line = all_cpus ? NULL : launch_command_line(job->command);
        length = asprintf(&subject, "'%s'", line ? line : "system wide");
        free(line);
    }
    return length < 0 ? NULL : subject;
}

static int plan(struct stat_job *job, const struct stat_settings *settings, struct error *error)
{
    struct counting *counting = &job->counting;
    const char *ids = settings->processes ? settings->processes : settings->threads;
    counting->system_wide = settings->all_cpus || settings->cpus || (!ids && !*job->command);
    counting->inherit = !settings->no_inherit;
    counting->keep_instances = settings->no_merge;
    counting->whole_command =
        !ids && !counting->system_wide && !settings->interval_ms && !settings->delay_ms;
    for (int split = 0; split < SPLIT_COUNT; split++)
        counting->split = settings->splits[split] ? (enum counting_split)split : counting->split;
    if ((ids && parse_ids(job, ids, error) < 0) || choose_events(job, settings, error) < 0)
        return -EINVAL;

    int shared = count_shared(job, error);
    if (shared < 0)
        return shared;

    bool all_cpus = counting->system_wide || (size_t)shared == counting->events.count;
    const char *unit = counting_split_names[counting->split];
    if (counting->split != SPLIT_NONE && counting->split != SPLIT_THREADS && !all_cpus)
        return FAIL(error, EINVAL, "%s%s needs -a or -C", unit ? "--per-" : "-A", unit ? unit : "");
    if (settings->cpus && cpus_parse_online(settings->cpus, &counting->cpus, error) < 0)
        return -EINVAL;

    if (!settings->cpus && (counting->system_wide || shared))
        cpus_online(&counting->cpus);
    job->subject = describe_subject(job, settings, all_cpus);
    return job->subject && stat_list_threads(job) ? counting_plan(counting, error)
                                                  : FAIL(error, ENOMEM, "out of memory");
}

int stat_plan(struct stat_job *job, const struct stat_settings *settings, char **command,
              struct error *error)
{
    const char *separator = settings->separator;
    *job = (struct stat_job){
        .command = command,
        .ids_are_processes = settings->processes,
        .runs = settings->runs,
        .interval_ns = settings->interval_ms * NS_PER_MS,
        .interval_limit = settings->interval_count,
        .timeout_ns = settings->timeout_ms * NS_PER_MS,
        .delay_ns = settings->delay_ms * NS_PER_MS,
        .append = settings->append,
        .plain_numbers = settings->plain_numbers || separator || settings->json_lines,
        .has_tenure = settings->tenure,
        .layout = {separator && strcmp(separator, "\\t") == 0 ? "\t" : separator,
                   settings->json_lines, settings->big_numbers, settings->runs > 1},
        .output = settings->output,
    };

    const char *conflict = find_conflict(settings, *command);
    return conflict ? FAIL(error, EINVAL, "%s", conflict) : plan(job, settings, error);
}
