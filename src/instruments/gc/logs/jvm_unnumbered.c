/* The lines of a JVM's log that name no collection: its start, stalls and triggers. */
#include "instruments/gc/logs/jvm_state.h"

enum {
    BRACKET_LIMIT = 4 /* How many "] " are tried, as a container may put some before the JVM's. */
};

static bool names_collector(const char *at)
{
    static const char *const collectors[] = {"G1",
                                             "Serial",
                                             "Parallel",
                                             "Shenandoah",
                                             "Epsilon",
                                             "The Z Garbage Collector",
                                             "Concurrent Mark Sweep"};
    for (size_t i = 0; i < COUNT_OF(collectors); i++) {
        const char *rest = at;
        /* A wrapper that is not known may go on after the name. */
        if (scan_text(&rest, collectors[i]) && (!*rest || strchr("\"',;\t\\", *rest)))
            return true;
    }
    return false;
}

static void read_start(struct gc_log *log, struct jvm_decorations *decorations, const char *name)
{
    struct gc_source *source = jvm_source(log, decorations, true);
    if (!source)
        return;
    jvm_note_start(source);
    if (begins_with(name, "Shenandoah"))
        source->jvm->family = JVM_SHENANDOAH;
}

/* "Allocation Stall (thread) 29.092ms". It belongs to the cycle that the thread waited for. */
static enum verdict read_stall(struct gc_log *log, struct jvm_decorations *decorations,
                               const char *text)
{
    const char *at = strrchr(text, ' ') + 1;
    int64_t ns = scan_scaled(&at, NS_PER_MS);
    if (!known(ns) || !begins_with(at, "ms"))
        return decorations->summary ? LINE_UNREADABLE : LINE_TAKEN;
    struct gc_source *source = jvm_source(log, decorations, false);
    if (!source)
        return LINE_TAKEN;
    struct jvm *jvm = source->jvm;
    struct collection *owner =
        jvm->open_count ? &jvm->open[jvm->open_count - 1].collection : source_latest(log, source);
    int64_t *count = owner ? &owner->stalls : &jvm->stalls;
    int64_t *total_ns = owner ? &owner->stall_ns : &jvm->stall_ns;
    *count = add_known(*count, 1);
    *total_ns = add_known(*total_ns, ns);
    return LINE_TAKEN;
}

/* Shenandoah says why before a cycle, and has no line for its end. */
static void read_trigger(struct gc_log *log, struct jvm_decorations *decorations, const char *at)
{
    struct gc_source *source = jvm_source(log, decorations, false);
    at = strchr(at, ':');
    if (!source || !at || !scan_word(&at, ":"))
        return;
    jvm_finish(log, source);
    source->jvm->runtime_cause = profile_text(log->profile, at);
    source->jvm->cause = jvm_cause_of_trigger(log, at);
}

static enum verdict read_message(struct gc_log *log, const char *line, const char *message)
{
    const struct gc_source *current = log->stream.current[FORMAT_JVM];
    bool shenandoah = current && current->jvm->family == JVM_SHENANDOAH;
    struct jvm_decorations decorations;
    jvm_read_decorations(line, message, &decorations);
    const char *at = message;
    if (decorations.detailed)
        return LINE_TAKEN;
    if (decorations.certain && !decorations.subtagged && strchr(at, '>') &&
        looks_like_collection(at))
        return LINE_UNREADABLE;

    if (scan_text(&at, "Using ") && names_collector(at)) {
        read_start(log, &decorations, at);
    } else if (begins_with(message, "Allocation Stall (") ||
               begins_with(message, "Relocation Stall (")) {
        return read_stall(log, &decorations, message);
    } else if ((shenandoah || decorations.summary) &&
               (begins_with(message, "Trigger: ") || begins_with(message, "Trigger ("))) {
        read_trigger(log, &decorations, message);
    } else if (current && decorations.certain && decorations.clock == current->clock &&
               decorations.at_ns >= current->last_ns) {
        struct gc_source *source = jvm_source(log, &decorations, false);
        /* The first line after a cycle, where gc+metaspace is logged. */
        if (source && shenandoah && begins_with(message, "Metaspace: "))
            jvm_finish(log, source);
    } else {
        return decorations.certain ? LINE_TAKEN : LINE_FOREIGN;
    }
    return LINE_TAKEN;
}

enum verdict jvm_read_other(struct gc_log *log, char *line)
{
    enum verdict verdict = LINE_FOREIGN;
    const char *at = line;
    for (int i = 0; verdict == LINE_FOREIGN && i < BRACKET_LIMIT && (at = strchr(at, ']')); i++) {
        while (at[1] == '[' && strchr(at + 1, ']'))
            at = strchr(at + 1, ']');
        at++;
        scan_blanks(&at);
        verdict = read_message(log, line, at);
    }
    if (verdict != LINE_FOREIGN)
        return verdict;

    /* Without decorations, nothing marks where a container's prefix ends. */
    static const char *const openings[] = {"Using ", "Allocation Stall (", "Relocation Stall (",
                                           "Trigger"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        at = find_text(line, openings[i]);
        if (at)
            return read_message(log, line, at);
    }
    return LINE_FOREIGN;
}
