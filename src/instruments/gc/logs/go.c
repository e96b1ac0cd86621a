/*
 * GODEBUG=gctrace=1:
 *   gc 7 @0.05s 3%: 0.02+1.1+0.01 ms clock, 0.04+0.1/0.5/0.2+0.02 ms cpu, 4->5->2 MB, 5 MB goal,
 *   0 MB stacks, 0 MB globals, 2 P (forced)
 * The world stops in the first and third phase. The sizes are at the start, at the end of marking,
 * and what was marked.
 */
#include "instruments/gc/logs/go.h"

/* Where the number in "gc NUMBER @" begins, or NULL. */
static const char *find_start(const char *line)
{
    for (const char *mark = strchr(line, '@'); mark; mark = strchr(mark + 1, '@')) {
        if (mark - line < 5 || mark[-1] != ' ' || !is_digit(mark[-2]))
            continue;
        const char *at = mark - 2;
        while (at > line && is_digit(at[-1]))
            at--;
        if (at - line >= 3 && begins_with(at - 3, "gc "))
            return at;
    }
    return NULL;
}

/* Reads a figure before each of `ends`. */
static bool scan_figures(const char **at, int64_t *figures, int64_t unit, const char *const *ends)
{
    for (; *ends; ends++, figures++) {
        *figures = scan_scaled(at, unit);
        if (!known(*figures) || !scan_text(at, *ends))
            return false;
    }
    return true;
}

static bool parse(const char *at, struct go_line *line)
{
    static const char *const clock_ends[] = {"+", "+", " ms clock, ", NULL};
    static const char *const cpu_ends[] = {"+", "/", "/", "+", " ms cpu, ", NULL};
    static const char *const size_ends[] = {"->", "->", " MB,", NULL};

    line->number = scan_whole(&at);
    scan_text(&at, " @");
    line->start_ns = scan_scaled(&at, NS_PER_S);
    at = strchr(at, ':');
    if (!known(line->number) || !known(line->start_ns) || !at || !scan_word(&at, ":") ||
        !scan_figures(&at, line->phase_ns, NS_PER_MS, clock_ends) ||
        !scan_figures(&at, line->cpu_ns, NS_PER_MS, cpu_ends) ||
        !scan_figures(&at, line->bytes, MIB, size_ends))
        return false;

    line->stack_bytes = UNKNOWN;
    for (; at; at = strchr(at, ',')) {
        at += *at == ',';
        scan_blanks(&at);
        int64_t bytes = decimal_times((struct decimal){scan_whole(&at)}, MIB);
        if (begins_with(at, " MB stacks"))
            line->stack_bytes = bytes;
        if (scan_text(&at, " P")) {
            line->forced = begins_with(at, " (f");
            return true;
        }
    }
    return false;
}

/*
 * Lines name no process, but each process counts up. Sources are filed under the number that they
 * will print next whenever another takes over.
 */
static struct gc_source *source_for(struct gc_log *log, const struct go_line *line)
{
    struct gc_source *current = log->stream.current[FORMAT_GO];
    if (current && current->number + 1 == line->number)
        return current;
    struct gc_source *source = source_find(log, FORMAT_GO, line->number);
    if (current)
        source_file(log, FORMAT_GO, current->number + 1, current);
    if (source && source->number + 1 == line->number)
        return log->stream.current[FORMAT_GO] = source;
    if (current && line->number > current->number)
        return current;
    source = source_add(log, FORMAT_GO, UNKNOWN);
    if (source)
        source->clock = GC_CLOCK_UPTIME;
    if (source && line->number == 1)
        source->first_ns = source->used_bytes = 0;
    return source;
}

int64_t go_line_end_ns(const struct go_line *line)
{
    int64_t ns = line->start_ns;
    for (int i = 0; i < GO_PHASES; i++)
        ns = add_known(ns, line->phase_ns[i]);
    return ns;
}

bool go_line_parse(const char *text, struct go_line *line)
{
    const char *start = find_start(text);
    return start && parse(start, line);
}

struct collection go_collection(struct gc_log *log, const char *cause)
{
    struct collection collection = collection_unknown();
    collection.algorithm = profile_text(log->profile, ALGORITHM_NON_COPYING);
    collection.full = true;
    collection.cause = profile_text(log->profile, cause);
    if (cause && strcmp(cause, CAUSE_AUTO) != 0)
        collection.runtime_cause =
            profile_text(log->profile, strcmp(cause, CAUSE_USER) == 0 ? "forced" : "GC forced");
    return collection;
}

void go_add_line(struct gc_log *log, struct gc_source *source, const struct go_line *line)
{
    bool timer = log->stream.go_timer_fired && !line->forced;
    log->stream.go_timer_fired &= !timer;
    struct collection collection =
        go_collection(log, line->forced ? CAUSE_USER : (timer ? CAUSE_TIME : CAUSE_AUTO));

    collection.start_ns = line->start_ns;
    collection.end_ns = go_line_end_ns(line);
    for (int i = 0; i < GO_CPU_PARTS; i++)
        collection.cpu_ns = add_known(collection.cpu_ns, line->cpu_ns[i]);
    log_add_pause(log, &collection, line->phase_ns[0]);
    log_add_pause(log, &collection, line->phase_ns[2]);
    collection.used_before_bytes = line->bytes[0];
    collection.used_bytes = line->bytes[2];
    collection.stack_bytes = line->stack_bytes;
    if (known(source->used_bytes) && (line->number == 1 || line->number == source->number + 1))
        collection.allocated_bytes = max64(line->bytes[1] - source->used_bytes, 0);
    source->used_bytes = collection.used_bytes;
    source->number = line->number;
    source_emit(log, source, &collection);
}

bool go_position(const char *text, struct gc_position *position)
{
    struct go_line line;
    if (!go_line_parse(text, &line))
        return false;
    *position = (struct gc_position){0, line.number, line.start_ns};
    return true;
}

enum verdict go_read(struct gc_log *log, char *text)
{
    const char *start = find_start(text);
    if (!start) {
        if (log->stream.current[FORMAT_GO] && find_text(text, "GC forced"))
            log->stream.go_timer_fired = true;
        return LINE_FOREIGN;
    }

    const char *next = find_start(strchr(start, '@') + 1);
    if (next)
        log_split_line(log, text, next - strlen("gc "));
    struct go_line line;
    if (!parse(start, &line))
        return LINE_UNREADABLE;
    struct gc_source *source = source_for(log, &line);
    if (source)
        go_add_line(log, source, &line);
    return LINE_TAKEN;
}
