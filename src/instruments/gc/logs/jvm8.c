/*
 * The log of JDK 8, from -verbose:gc up to every -XX:+Print option:
 *   0.061: [GC (Allocation Failure) 0.061: [ParNew: 8699K->1087K(9792K), 0.0058568 secs]
 *   8699K->7115K(31680K), 0.0059580 secs] [Times: user=0.00 sys=0.01, real=0.00 secs]
 * A pause is one pair of brackets, which may span lines and hold others, also of concurrent phases.
 * Its own figures are those outside the inner brackets. Each is given the title that the unified
 * log has for it, and so becomes the same collection.
 */
#include "instruments/gc/logs/jvm_state.h"

#include "base/text.h"

#include <stdio.h>

enum {
    CAUSE_BYTES = 80,
    DATE_BYTES = sizeof("2022-11-10T03:37:32.146-0800") - 1
};

enum pause_kind {
    PAUSE_YOUNG,
    PAUSE_MIXED,
    PAUSE_STARTS_MARKING,
    PAUSE_FULL,
    /* These belong to a concurrent cycle. */
    PAUSE_CMS_INITIAL_MARK,
    PAUSE_CMS_REMARK,
    PAUSE_G1_REMARK,
    PAUSE_G1_CLEANUP,
};

static const char *const titles[] = {"Young",  "Mixed",        "Young (Concurrent Start)",
                                     "Full",   "Initial Mark", "Remark",
                                     "Remark", "Cleanup"};

struct jvm8_pause {
    int depth;       /* Of brackets; 0 unless it is being read. */
    bool ended;      /* It awaits the details that may follow it. */
    bool has_header; /* A JVM has started, and not paused yet. */
    bool rotated;    /* The next header is only repeated. */
    int64_t next_id;

    enum pause_kind kind;
    char cause[CAUSE_BYTES];
    struct jvm_decorations stamps; /* Of its start. */
    struct jvm_phrase phrase;
    int64_t cpu_ns;
    int64_t line_number;
    char excerpt[GC_EXCERPT_BYTES];
};

static const char *skip_digits_back(const char *line, const char *at)
{
    while (at > line && is_digit(at[-1]))
        at--;
    return at;
}

/* Where the "TEXT: " before `at` ends, or NULL. */
static const char *stamp_end(const char *line, const char *at)
{
    return at - line >= 3 && at[-1] == ' ' && at[-2] == ':' ? at - 2 : NULL;
}

/* Reads "DATE: UPTIME: #ID: " backwards. Each is optional. */
static struct jvm_decorations read_stamps(const char *line, const char *at)
{
    struct jvm_decorations stamps = {GC_CLOCK_NONE, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    const char *end = stamp_end(line, at);
    const char *start = end ? skip_digits_back(line, end) : NULL;
    if (start && start > line && start[-1] == '#') {
        end = stamp_end(line, start - 1);
        start = end ? skip_digits_back(line, end) : NULL;
    }

    if (start && start > line && (start[-1] == '.' || start[-1] == ',')) {
        start = skip_digits_back(line, start - 1);
        end = stamp_end(line, start);
        stamps.at_ns = scan_scaled(&start, NS_PER_S);
        stamps.clock = known(stamps.at_ns) ? GC_CLOCK_UPTIME : GC_CLOCK_NONE;
    }

    if (end && end - line >= DATE_BYTES)
        stamps.date_ns = jvm_scan_date(end - DATE_BYTES);
    if (!known(stamps.at_ns) && known(stamps.date_ns)) {
        stamps.at_ns = stamps.date_ns;
        stamps.clock = GC_CLOCK_UNIX;
    }
    return stamps;
}

/* What follows the opening words if a pause begins at this bracket, or NULL. */
static const char *scan_opening(const char *at, enum pause_kind *kind)
{
    *kind = PAUSE_FULL;
    if (scan_text(&at, "[Full GC"))
        return at;
    if (!scan_text(&at, "[GC"))
        return NULL;

    *kind = scan_text(&at, " remark")    ? PAUSE_G1_REMARK
            : scan_text(&at, " cleanup") ? PAUSE_G1_CLEANUP
                                         : PAUSE_YOUNG;
    if (*kind != PAUSE_YOUNG || scan_text(&at, " pause") || scan_text(&at, "--"))
        return at;
    scan_blanks(&at);
    return !*at || *at == '(' || *at == '[' || is_digit(*at) ? at : NULL;
}

/* "(G1 Evacuation Pause) (young) (initial-mark)" */
static void read_remarks(struct jvm8_pause *pause, const char *at)
{
    while (scan_word(&at, "(")) {
        const char *remark = at;
        for (int depth = 1; *at && depth; at++)
            depth += (*at == '(') - (*at == ')');

        if (begins_with(remark, "mixed)"))
            pause->kind = PAUSE_MIXED;
        else if (begins_with(remark, "initial-mark)"))
            pause->kind = PAUSE_STARTS_MARKING;
        else if (begins_with(remark, "CMS Initial Mark)"))
            pause->kind = PAUSE_CMS_INITIAL_MARK;
        else if (begins_with(remark, "CMS Final Remark)"))
            pause->kind = PAUSE_CMS_REMARK;
        else if (!*pause->cause && *remark >= 'A' && *remark <= 'Z')
            snprintf(pause->cause, sizeof(pause->cause), " (%.*s", (int)(at - remark), remark);
    }
}

/* A young collection that fails goes on to the old generation within the same pause. */
static void read_inner_title(struct jvm8_pause *pause, const char *at)
{
    if (scan_text(&at, "[Tenured") || (scan_text(&at, "[CMS") && *at != '-'))
        pause->kind = pause->kind == PAUSE_YOUNG ? PAUSE_FULL : pause->kind;
    else if (begins_with(at, "[1 CMS-initial-mark"))
        pause->kind = PAUSE_CMS_INITIAL_MARK;
    else if (begins_with(at, "[YG occupancy"))
        pause->kind = PAUSE_CMS_REMARK;
}

static void add_pause(struct gc_log *log, struct jvm8_pause *pause)
{
    struct gc_source *source = jvm_source(log, &pause->stamps, pause->has_header);
    if (!source)
        return;
    if (pause->has_header)
        jvm_note_start(source);
    pause->has_header = false;

    char title[2 * CAUSE_BYTES];
    pause->phrase.title = title;
    pause->phrase.title_length =
        snprintf(title, sizeof(title), "%s%s", titles[pause->kind], pause->cause);
    int64_t start_ns = pause->stamps.at_ns;
    int64_t end_ns = known(start_ns) ? add_known(start_ns, pause->phrase.duration_ns) : UNKNOWN;
    source_saw(source, end_ns);

    bool ends_cycle = pause->kind == PAUSE_CMS_REMARK || pause->kind == PAUSE_G1_CLEANUP;
    int64_t id = ends_cycle && source->jvm->open_count ? source->jvm->open->id : pause->next_id++;
    jvm_add_pause(log, source, id, &pause->phrase, end_ns);
    if (ends_cycle)
        jvm_finish(log, source);
    if (pause->kind <= PAUSE_FULL && source_latest(log, source))
        source_latest(log, source)->cpu_ns = pause->cpu_ns;
}

void jvm8_finish(struct gc_log *log)
{
    struct jvm8_pause *pause = log->stream.jvm8;
    if (!pause)
        return;
    if (pause->depth)
        log_note_unreadable(log, pause->excerpt, pause->line_number);
    else if (pause->ended)
        add_pause(log, pause);
    pause->depth = 0;
    pause->ended = false;
}

static void begin_pause(struct gc_log *log, const char *line, const char *bracket, const char *rest,
                        enum pause_kind kind)
{
    struct jvm8_pause *pause = log->stream.jvm8;
    jvm8_finish(log);
    pause->depth = 1;
    pause->kind = kind;
    *pause->cause = '\0';
    pause->stamps = read_stamps(line, bracket);
    pause->phrase = (struct jvm_phrase){NULL, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    pause->cpu_ns = UNKNOWN;
    pause->line_number = log->line_number;
    text_copy(pause->excerpt, sizeof(pause->excerpt), line);
    read_remarks(pause, rest);
}

static int64_t scan_bracketed_size(const char **at)
{
    const char *inside = *at;
    int64_t bytes = scan_text(&inside, "(") ? jvm_scan_size(&inside) : UNKNOWN;
    if (!known(bytes) || !scan_text(&inside, ")"))
        return UNKNOWN;
    *at = inside;
    return bytes;
}

/* "8699K->7115K(31680K)", or "13634K(31680K)" if nothing moved. G1 also gives the earlier size. */
static bool scan_heap(const char **cursor, struct jvm_phrase *phrase)
{
    const char *at = *cursor;
    int64_t before = jvm_scan_size(&at);
    int64_t after = before;
    int64_t heap = scan_bracketed_size(&at);
    if (scan_text(&at, "->")) {
        after = jvm_scan_size(&at);
        heap = scan_bracketed_size(&at);
    }
    if (!known(before) || !known(after) || !known(heap))
        return false;

    *phrase = (struct jvm_phrase){NULL, 0, before, after, heap, phrase->duration_ns};
    *cursor = at;
    return true;
}

/* Reads the pause's own figure at `at`, if it is one. Returns where to go on. */
static const char *read_figure(struct jvm8_pause *pause, const char *at)
{
    if (scan_heap(&at, &pause->phrase))
        return at;

    const char *end = at;
    int64_t ns = scan_scaled(&end, NS_PER_S);
    if (known(ns) && scan_text(&end, " secs]")) {
        pause->phrase.duration_ns = ns;
        pause->depth = 0;
        pause->ended = true;
    }
    return end > at ? end : at + strspn(at, "0123456789");
}

/* What follows a pause. CMS's concurrent phases have times of their own. */
static void read_detail(struct gc_log *log, struct jvm8_pause *pause, const char *at)
{
    if (begins_with(at, "[Eden: ") && (at = strstr(at, " Heap: ")) && scan_text(&at, " Heap: ")) {
        scan_heap(&at, &pause->phrase);
    } else if (at && scan_text(&at, "[Times: user=")) {
        int64_t user_ns = scan_scaled(&at, NS_PER_S);
        if (scan_text(&at, " sys="))
            pause->cpu_ns = add_known(user_ns, scan_scaled(&at, NS_PER_S));
        jvm8_finish(log);
    } else if (at && begins_with(at, "[CMS-concurrent")) {
        jvm8_finish(log);
    }
}

static void read_bracket(struct gc_log *log, const char *line, const char *at)
{
    struct jvm8_pause *pause = log->stream.jvm8;
    enum pause_kind kind;
    const char *rest = scan_opening(at, &kind);
    /* With CMSScavengeBeforeRemark, the remark holds a young collection of the same title. */
    bool inner = pause->depth == 1 && pause->kind == PAUSE_CMS_REMARK &&
                 begins_with(at, "[GC (CMS Final Remark)");

    if (rest && !inner) {
        begin_pause(log, line, at, rest, kind);
    } else if (pause->depth && !begins_with(at, "[0x")) {
        /* Ranges of addresses end in a round bracket. */
        if (pause->depth++ == 1)
            read_inner_title(pause, at);
    } else if (pause->ended) {
        read_detail(log, pause, at);
    }
}

static bool find_opening(const char *line, struct jvm_decorations *stamps)
{
    enum pause_kind kind;
    for (const char *at = strchr(line, '['); at; at = strchr(at + 1, '[')) {
        if (scan_opening(at, &kind)) {
            *stamps = read_stamps(line, at);
            return true;
        }
    }
    return false;
}

bool jvm8_position(const char *line, struct gc_position *position)
{
    struct jvm_decorations stamps;
    if (!find_opening(line, &stamps))
        return false;
    *position = (struct gc_position){0, UNKNOWN, known_or(stamps.date_ns, stamps.at_ns)};
    return true;
}

enum verdict jvm8_read(struct gc_log *log, char *line)
{
    struct jvm8_pause *pause = log->stream.jvm8;
    struct jvm_decorations stamps;
    bool under_way = pause && (pause->depth || pause->ended);
    bool header = find_text(line, "CommandLine flags: -XX:");
    bool rotated = find_text(line, "GC log file created ");
    bool opens = find_opening(line, &stamps);
    bool concurrent =
        !opens && (find_text(line, "GC concurrent-") || find_text(line, "CMS-concurrent"));
    if (!under_way && !header && !rotated && !opens)
        return concurrent ? LINE_TAKEN : LINE_FOREIGN;
    if (!pause && !(pause = log->stream.jvm8 = pool_allocate(&log->pool, sizeof(*pause)))) {
        log->profile->out_of_memory = true;
        return LINE_TAKEN;
    }

    if (header || rotated) {
        jvm8_finish(log);
        pause->has_header |= header && !pause->rotated;
        pause->rotated = rotated;
        return LINE_TAKEN;
    }

    bool taken = opens || concurrent || pause->depth || strstr(line, "[Eden: ");
    for (const char *at = line; *at;) {
        if (pause->depth == 1 && is_digit(*at)) {
            at = read_figure(pause, at);
            continue;
        }
        if (*at == '[')
            read_bracket(log, line, at);
        pause->depth -= *at++ == ']' && pause->depth > 1;
    }
    return taken ? LINE_TAKEN : LINE_FOREIGN;
}
