#include "instruments/gc/logs/jvm_state.h"

#include <assert.h>

/* Threads take their time stamps before the log's lock, and wall clocks are set back. */
#define DISORDER_NS NS_PER_S
/* A JVM that restarts has collected by this age. */
#define LATEST_RESTART_NS (60 * NS_PER_S)
/* Times are rounded, and those of a pause are not read at quite the same instants. */
#define OVERLAP_NS (5 * NS_PER_MS)

static struct gc_source *add_jvm(struct gc_log *log, const struct jvm_decorations *decorations)
{
    struct jvm *jvm = pool_allocate(&log->pool, sizeof(*jvm));
    struct gc_source *source = jvm ? source_add(log, FORMAT_JVM, decorations->pid) : NULL;
    log->profile->out_of_memory |= !source;
    if (!source)
        return NULL;
    jvm->closed_id = jvm->lone_index = UNKNOWN;
    source->jvm = jvm;
    int64_t id = known_or(decorations->pid, decorations->lone_id);
    if (known(id))
        source_file(log, FORMAT_JVM, id, source);
    return source;
}

static struct gc_source *find_jvm(struct gc_log *log, const struct jvm_decorations *decorations)
{
    struct gc_source *current = log->stream.current[FORMAT_JVM];
    int64_t id = known_or(decorations->pid, decorations->lone_id);
    if (!current || !known(id) || current->pid == id)
        return current;
    struct gc_source *source = source_find(log, FORMAT_JVM, id);
    if (source)
        return log->stream.current[FORMAT_JVM] = source;
    return known(decorations->pid) && known(current->pid) ? NULL : current;
}

struct gc_source *jvm_source(struct gc_log *log, struct jvm_decorations *decorations, bool starting)
{
    struct gc_source *source = starting ? NULL : find_jvm(log, decorations);
    if (source && source->clock == GC_CLOCK_UPTIME && decorations->clock == GC_CLOCK_UPTIME &&
        known(source->last_ns) && decorations->at_ns + DISORDER_NS < source->last_ns) {
        if (decorations->at_ns > LATEST_RESTART_NS && source->path == log->path)
            log_note_disorder(log);
        source = NULL;
    }
    if (!source)
        source = add_jvm(log, decorations);
    if (!source)
        return NULL;

    if (source->clock == GC_CLOCK_NONE)
        source->clock = decorations->clock;
    if (source->clock != decorations->clock)
        decorations->at_ns = UNKNOWN;
    source_saw(source, decorations->at_ns);
    return source;
}

void jvm_note_start(struct gc_source *source)
{
    source->used_bytes = 0;
    if (source->clock == GC_CLOCK_UPTIME)
        source->first_ns = 0;
}

struct jvm_cycle *jvm_find_cycle(const struct gc_source *source, int64_t id)
{
    for (size_t i = 0; source && i < source->jvm->open_count; i++) {
        if (source->jvm->open[i].id == id)
            return &source->jvm->open[i];
    }
    return NULL;
}

static void describe_cycle(struct gc_log *log, struct jvm *jvm, struct collection *collection)
{
    bool marking = jvm->family == JVM_MARKING;
    collection->kind = profile_text(log->profile, marking ? "Concurrent Mark" : "Concurrent");
    collection->algorithm =
        profile_text(log->profile, marking ? ALGORITHM_NON_COPYING : ALGORITHM_COPYING);
    collection->full = jvm->family == JVM_SHENANDOAH;
    collection->cause = jvm->cause;
    collection->runtime_cause = jvm->runtime_cause;
    if (jvm->family == JVM_Z) {
        collection->stalls = jvm->stalls;
        collection->stall_ns = jvm->stall_ns;
        jvm->stalls = jvm->stall_ns = 0;
    }
}

struct jvm_cycle *jvm_open_cycle(struct gc_log *log, struct gc_source *source, int64_t id,
                                 enum jvm_family family)
{
    struct jvm *jvm = source->jvm;
    struct jvm_cycle *cycle = jvm_find_cycle(source, id);
    if (cycle || id == jvm->closed_id)
        return cycle;

    if (!jvm->open)
        jvm->open = pool_allocate(&log->pool, JVM_OPEN_CYCLES * sizeof(*jvm->open));
    if (!jvm->open) {
        log->profile->out_of_memory = true;
        return NULL;
    }

    /* Only ZGC runs two cycles at once. */
    while (jvm->open_count >= (family == JVM_Z ? JVM_OPEN_CYCLES : 1))
        jvm_close_cycle(log, source, jvm->open);

    jvm->family = family;
    cycle = &jvm->open[jvm->open_count++];
    *cycle = (struct jvm_cycle){id, family, UNKNOWN, UNKNOWN, log->blank};
    describe_cycle(log, jvm, &cycle->collection);
    return cycle;
}

void jvm_close_cycle(struct gc_log *log, struct gc_source *source, struct jvm_cycle *cycle)
{
    struct jvm *jvm = source->jvm;
    struct collection *collection = &cycle->collection;
    assert(cycle >= jvm->open && cycle < jvm->open + jvm->open_count);
    collection_set_heap(collection, cycle->heap_bytes);
    /* G1 gives up many cycles before they have paused or freed anything. */
    if (known(collection->pauses) || known(collection->used_bytes) || collection->stalls > 0 ||
        (cycle->family == JVM_SHENANDOAH && known(collection->end_ns))) {
        source_emit(log, source, collection);
        source->number = UNKNOWN;
    }
    jvm->closed_id = cycle->id;
    jvm->open_count--;
    memmove(cycle, cycle + 1, (jvm->open + jvm->open_count - cycle) * sizeof(*cycle));
}

void jvm_finish(struct gc_log *log, struct gc_source *source)
{
    while (source->jvm->open_count)
        jvm_close_cycle(log, source, source->jvm->open);
}

void jvm_absorb(struct gc_source *source, struct collection *collection,
                const struct jvm_phrase *phrase, int64_t at_ns)
{
    if (known(at_ns)) {
        int64_t start_ns = max64(at_ns - known_or(phrase->duration_ns, 0), 0);
        collection->start_ns = known_or(collection->start_ns, start_ns);
        collection->end_ns = at_ns;
    }
    if (!known(phrase->after_bytes))
        return;
    collection->used_before_bytes = known_or(collection->used_before_bytes, phrase->before_bytes);
    collection->used_bytes = phrase->after_bytes;
    if (known(source->used_bytes))
        collection->allocated_bytes = add_known(
            collection->allocated_bytes, max64(phrase->before_bytes - source->used_bytes, 0));
    source->used_bytes = phrase->after_bytes;
}

void jvm_take_label(struct collection *collection, const struct jvm_label *label)
{
    collection->kind = label->kind;
    collection->algorithm = label->algorithm;
    collection->full = label->full;
    if (label->cause) {
        collection->cause = label->cause;
        collection->runtime_cause = label->runtime_cause;
    }
}

/*
 * Up to JDK 22, Serial may run a full collection inside a young one, and times both. The program
 * stood still once, so the full one gets the whole of that pause and the young one none.
 */
static void add_enclosing(struct gc_log *log, struct gc_source *source, struct collection *young,
                          const struct jvm_phrase *phrase, int64_t at_ns)
{
    struct collection *full = source_latest(log, source);
    source->used_bytes = phrase->before_bytes;
    jvm_absorb(source, young, phrase, at_ns);
    collection_set_heap(young, phrase->heap_bytes);

    full->pause_ns = full->max_pause_ns = phrase->duration_ns;
    full->start_ns = young->start_ns;
    full->end_ns = young->start_ns = young->end_ns;
    young->pauses = young->pause_ns = young->max_pause_ns = 0;
    source_emit(log, source, young);
    /* Its CPU time would repeat the full one's. */
    source->number = UNKNOWN;
}

/* One JVM numbers its pauses upwards, and makes one at a time. */
static bool follows(const struct gc_log *log, const struct gc_source *source, int64_t id,
                    const struct collection *collection)
{
    const struct jvm *jvm = source->jvm;
    if (!known(jvm->lone_index) || source->path != log->path)
        return true;
    const struct collection *earlier = &log->profile->collections.items[jvm->lone_index];
    if (id < jvm->lone_id || (id == jvm->lone_id && earlier->kind == collection->kind))
        return false;
    return source->clock != GC_CLOCK_UPTIME || id == jvm->lone_id || !known(collection->start_ns) ||
           collection->start_ns + OVERLAP_NS >= earlier->end_ns;
}

static void add_lone_pause(struct gc_log *log, struct gc_source *source, int64_t id,
                           const struct jvm_phrase *phrase, const struct jvm_label *label,
                           int64_t at_ns)
{
    struct jvm *jvm = source->jvm;
    struct collection collection = log->blank;
    if (jvm->family == JVM_SHENANDOAH)
        jvm_finish(log, source);
    collection.cause = jvm->cause;
    collection.runtime_cause = jvm->runtime_cause;
    jvm_take_label(&collection, label);
    if (label->starts_marking) {
        jvm->cause = label->cause;
        jvm->runtime_cause = label->runtime_cause;
    }

    const struct collection *latest = source_latest(log, source);
    if (latest && source->number == id + 1 && latest->full == 1 && !label->full &&
        latest->pause_ns <= phrase->duration_ns) {
        add_enclosing(log, source, &collection, phrase, at_ns);
        return;
    }

    log_add_pause(log, &collection, phrase->duration_ns);
    jvm_absorb(source, &collection, phrase, at_ns);
    collection_set_heap(&collection, phrase->heap_bytes);
    if (!follows(log, source, id, &collection))
        log_note_disorder(log);
    source_emit(log, source, &collection);
    source->number = jvm->lone_id = id;
    jvm->lone_index = source->latest;
}

struct jvm_cycle *jvm_add_pause(struct gc_log *log, struct gc_source *source, int64_t id,
                                const struct jvm_phrase *phrase, int64_t at_ns)
{
    const struct jvm_label *label = jvm_label_of(log, phrase);
    /* ZGC's details begin with "Pause" too. */
    if (!label || (label->family == JVM_UNKNOWN && source->jvm->family == JVM_Z))
        return NULL;

    struct jvm_cycle *cycle = jvm_find_cycle(source, id);
    if (!cycle && label->family > JVM_ALONE) {
        source->jvm->closed_id = UNKNOWN;
        cycle = jvm_open_cycle(log, source, id, label->family);
    }
    if (!cycle) {
        add_lone_pause(log, source, id, phrase, label, at_ns);
        return NULL;
    }

    log_add_pause(log, &cycle->collection, phrase->duration_ns);
    jvm_absorb(source, &cycle->collection, phrase, at_ns);
    cycle->heap_bytes = known_or(phrase->heap_bytes, cycle->heap_bytes);
    return cycle;
}
