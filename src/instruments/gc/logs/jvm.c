/* The JVM's unified log, from -Xlog:gc up to every tag at every level. */
#include "instruments/gc/logs/jvm_state.h"

enum {
    Z_RELOCATE_END_COLUMN = 3
};

/* One numbered line. Its decorations are read only once the text has proved to matter. */
struct entry {
    struct gc_log *log;
    const char *line;
    const char *message;
    int64_t id;
    struct jvm_decorations decorations;
    struct jvm_phrase phrase;
    struct gc_source *source;
};

/* False if the line is to be ignored. */
static bool identify(struct entry *entry)
{
    jvm_read_decorations(entry->line, entry->message, &entry->decorations);
    if (entry->decorations.detailed)
        return false;
    entry->source = jvm_source(entry->log, &entry->decorations, false);
    return entry->source;
}

static void absorb_into_cycle(const struct entry *entry, struct jvm_cycle *cycle)
{
    jvm_absorb(entry->source, &cycle->collection, &entry->phrase, entry->decorations.at_ns);
    cycle->heap_bytes = known_or(entry->phrase.heap_bytes, cycle->heap_bytes);
}

static enum verdict read_pause(struct entry *entry, const char *text)
{
    if (!identify(entry))
        return LINE_TAKEN;
    if (!jvm_read_phrase(text, &entry->phrase))
        return LINE_UNREADABLE;
    /* Under gc+start a pause is announced by its title alone. */
    if (!known(entry->phrase.duration_ns))
        return known(entry->phrase.after_bytes) || entry->decorations.summary ? LINE_UNREADABLE
                                                                              : LINE_TAKEN;

    struct jvm_cycle *cycle = jvm_add_pause(entry->log, entry->source, entry->id, &entry->phrase,
                                            entry->decorations.at_ns);
    if (cycle && (begins_with(text, "Init Mark (Young") || begins_with(text, "Init Mark (Old")))
        cycle->collection.full = false;
    return LINE_TAKEN;
}

/* ZGC allocates while it collects, so the sizes before and after show only a part. */
static void count_z_allocation(struct gc_log *log, struct jvm_cycle *cycle, int64_t earlier_bytes)
{
    struct collection *collection = &cycle->collection;
    if (!known(earlier_bytes))
        return;
    if (known(cycle->reclaimed_bytes))
        collection->allocated_bytes =
            max64(add_known(collection->used_bytes - earlier_bytes, cycle->reclaimed_bytes), 0);
    else
        collection->estimated = profile_text(log->profile, "allocated_bytes");
}

static enum verdict read_z_cycle(struct entry *entry, const char *text)
{
    if (!identify(entry))
        return LINE_TAKEN;
    if (!jvm_read_phrase(text, &entry->phrase))
        return LINE_UNREADABLE;

    const struct jvm_label *label = jvm_label_of(entry->log, &entry->phrase);
    struct jvm_cycle *cycle = jvm_open_cycle(entry->log, entry->source, entry->id, JVM_Z);
    if (!label || !cycle)
        return LINE_TAKEN;

    int64_t earlier_bytes = entry->source->used_bytes;
    jvm_take_label(&cycle->collection, label);
    absorb_into_cycle(entry, cycle);
    bool ended = known(entry->phrase.after_bytes);
    if (ended)
        count_z_allocation(entry->log, cycle, earlier_bytes);
    if (ended || strstr(text, ") Aborted"))
        jvm_close_cycle(entry->log, entry->source, cycle);
    return LINE_TAKEN;
}

/* A row of ZGC's table of the heap: "48M (100%)" or "-" for each stage of the cycle. */
static enum verdict read_z_row(struct entry *entry, const char *at, bool capacity)
{
    struct jvm_cycle *cycle = identify(entry) ? jvm_find_cycle(entry->source, entry->id) : NULL;
    int64_t bytes = UNKNOWN;
    for (int column = 0; cycle && column <= Z_RELOCATE_END_COLUMN; column++) {
        if (scan_word(&at, "-"))
            continue;
        scan_blanks(&at);
        bytes = jvm_scan_size(&at);
        at = strchr(at, ')');
        if (!known(bytes) || !at)
            return LINE_TAKEN;
        at++;
    }

    if (cycle && capacity)
        cycle->heap_bytes = bytes;
    else if (cycle)
        cycle->reclaimed_bytes = add_known(cycle->reclaimed_bytes, bytes);
    return LINE_TAKEN;
}

/* `name` follows "Concurrent ". Shenandoah's phases are those in lower case. */
static enum verdict read_concurrent(struct entry *entry, const char *name)
{
    const struct gc_source *current = entry->log->stream.current[FORMAT_JVM];
    bool marking = begins_with(name, "Cycle") || begins_with(name, "Mark Cycle");
    bool cms_end = begins_with(name, "Reset ") && is_digit(name[strlen("Reset ")]);
    bool shenandoah = *name >= 'a' && ((current && current->jvm->family == JVM_SHENANDOAH) ||
                                       begins_with(name, "reset") || begins_with(name, "cleanup"));

    if (!(marking || cms_end || shenandoah) || !identify(entry))
        return LINE_TAKEN;
    if (!jvm_read_phrase(name, &entry->phrase))
        return entry->decorations.summary ? LINE_UNREADABLE : LINE_TAKEN;

    struct jvm_cycle *cycle = jvm_open_cycle(entry->log, entry->source, entry->id,
                                             shenandoah ? JVM_SHENANDOAH : JVM_MARKING);
    if (!cycle)
        return LINE_TAKEN;
    absorb_into_cycle(entry, cycle);
    if (!shenandoah && known(entry->phrase.duration_ns))
        jvm_close_cycle(entry->log, entry->source, cycle);
    return LINE_TAKEN;
}

/* It follows its pause. For a cycle it would leave out the concurrent work, so is not used. */
static enum verdict read_cpu(struct entry *entry, const char *at)
{
    int64_t user_ns = scan_scaled(&at, NS_PER_S);
    int64_t system_ns = scan_text(&at, "s Sys=") ? scan_scaled(&at, NS_PER_S) : UNKNOWN;
    if (!known(user_ns) || !known(system_ns) || *at != 's')
        return LINE_UNREADABLE;
    if (!identify(entry) || entry->source->number != entry->id)
        return LINE_TAKEN;
    struct collection *latest = source_latest(entry->log, entry->source);
    if (latest)
        latest->cpu_ns = add_known(user_ns, system_ns);
    return LINE_TAKEN;
}

/* Shenandoah's last line on a cycle, in the versions that number it. */
static enum verdict read_epilogue(struct entry *entry)
{
    const struct gc_source *current = entry->log->stream.current[FORMAT_JVM];
    if (current && current->jvm->family == JVM_SHENANDOAH && identify(entry) &&
        jvm_find_cycle(entry->source, entry->id))
        jvm_finish(entry->log, entry->source);
    return LINE_TAKEN;
}

/* The usual form of such decorations, which is quick to see. */
static bool ends_in_subtags(const char *line, const char *message)
{
    const char *last = memrchr(line, '[', message - line);
    return last && begins_with(last, "[gc,") && begins_with(message - strlen("] "), "] ");
}

/* Under other tags than gc alone, such a line is a detail of a collection. */
static enum verdict read_unknown(struct entry *entry, const char *text)
{
    if (!strchr(text, '>') || ends_in_subtags(entry->line, entry->message) ||
        !looks_like_collection(text))
        return LINE_TAKEN;
    jvm_read_decorations(entry->line, entry->message, &entry->decorations);
    bool detail = entry->decorations.detailed || entry->decorations.subtagged;
    return detail ? LINE_TAKEN : LINE_UNREADABLE;
}

bool jvm_position(const char *line, struct gc_position *position)
{
    const char *rest;
    const char *message = jvm_find_id(line, &position->number, &rest);
    if (!message)
        return false;
    struct jvm_decorations decorations;
    jvm_read_decorations(line, message, &decorations);
    position->heap = (uint64_t)known_or(decorations.pid, 0);
    position->at_ns = known_or(jvm_date_of(&decorations), decorations.at_ns);
    return true;
}

/* The next record begins with its decorations. */
static void split_off_next(struct gc_log *log, char *line, const char *text)
{
    int64_t id;
    const char *rest;
    const char *next = jvm_find_id(text, &id, &rest);
    if (!next)
        return;
    const char *start = next - (next > text && next[-1] == ' ');
    for (const char *bracket;
         start > text && start[-1] == ']' && (bracket = memrchr(text, '[', start - text));)
        next = start = bracket;
    log_split_line(log, line, next);
}

enum verdict jvm_read_numbered(struct gc_log *log, char *line)
{
    struct entry entry;
    const char *at;
    entry.log = log;
    entry.line = line;
    entry.message = jvm_find_id(line, &entry.id, &at);
    if (!entry.message)
        return LINE_FOREIGN;
    split_off_next(log, line, at);

    /* Generational ZGC says which generation: "Y: ", "y: " or "O: ". */
    bool generational = *at && at[1] == ':';
    if (generational) {
        at += 2;
        scan_blanks(&at);
    }
    if (scan_text(&at, "Pause "))
        return read_pause(&entry, at);
    if (scan_text(&at, "Concurrent "))
        return read_concurrent(&entry, at);
    if (scan_text(&at, "User="))
        return read_cpu(&entry, at);
    if (begins_with(at, "Garbage Collection (") || begins_with(at, "Major Collection (") ||
        begins_with(at, "Minor Collection ("))
        return read_z_cycle(&entry, at);
    if (scan_text(&at, "Capacity:"))
        return read_z_row(&entry, at, true);
    /* The generations' figures overlap, so they give no sum. */
    if (!generational && scan_text(&at, "Reclaimed:"))
        return read_z_row(&entry, at, false);
    if (begins_with(at, "Metaspace: "))
        return read_epilogue(&entry);
    return read_unknown(&entry, at);
}
