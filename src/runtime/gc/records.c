/* Collections on their way from a hook into the segment. */
#include "base/number.h"
#include "base/text.h"
#include "runtime/gc/gc.h"
#include "runtime/threads.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How many collections a process keeps: on its own, under `sojourn run`, and under a live trace. */
enum {
    UNWATCHED_LIMIT = 10000,
    RECORDED_LIMIT = 1000000,
    LIVE_LIMIT = 10000000,
    LABEL_LIMIT = 1024,
};

struct known_label {
    struct gc_label_record copy;
    struct known_label *next;
};

static struct {
    bool off;
    bool live;
    int64_t limit;
} settings = {.limit = UNWATCHED_LIMIT};

/* Under the runtime's lock. A forked child starts afresh. */
static struct kept {
    int64_t pid;
    int64_t collections;
    int64_t pause_records;
    int64_t label_count;
    struct known_label *labels;
} kept;

/* Before the program can change its environment, and before any hook's constructor. */
__attribute__((constructor)) static void take_settings(void)
{
    const char *mode = secure_getenv(GC_MODE_VARIABLE);
    const char *limit = secure_getenv(GC_LIMIT_VARIABLE);
    if (mode) {
        settings.off = strcmp(mode, GC_MODE_OFF) == 0;
        settings.live = strcmp(mode, GC_MODE_LIVE) == 0;
        settings.limit = settings.live ? LIVE_LIMIT : RECORDED_LIMIT;
    }
    int64_t wanted;
    if (limit && number_parse(limit, 0, INT64_MAX, &wanted))
        settings.limit = wanted;
}

static void mark_measured(void)
{
    uint32_t *states = &runtime.segment.header->measured_states;
    if (!(LOAD(*states) & 1U << STATE_GC))
        __atomic_fetch_or(states, 1U << STATE_GC, __ATOMIC_RELAXED);
}

bool sjp_gc_attach(void)
{
    if (settings.off || runtime_enter() < 0)
        return false;
    mark_measured();
    runtime_leave();
    return true;
}

void sjp_gc_warn(const char *format, ...)
{
    if (settings.off || runtime_enter() < 0)
        return;
    char text[GC_WARNING_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    struct gc_warning_record *record = runtime_append(sizeof(*record));
    if (record) {
        text_copy(record->text, sizeof(record->text), text);
        record_commit(&record->head, RECORD_GC_WARNING);
    }
    runtime_leave();
}

/* The second name tells `sojourn` which segments to follow, and outlasts a brief process. */
static void announce_segment(void)
{
    const char *path = runtime.segment.path;
    const char *slash = strrchr(path, '/');
    if (!slash) {
        if (runtime.segment.shared)
            runtime_count_drop(DROP_UNHEARD_PROCESS);
        return;
    }
    char link_path[SEGMENT_PATH_BYTES + sizeof(GC_LINK_PREFIX)];
    stpcpy(stpcpy(mempcpy(link_path, path, slash + 1 - path), GC_LINK_PREFIX), slash + 1);
    if (linkat(AT_FDCWD, path, AT_FDCWD, link_path, 0) != 0)
        runtime_count_drop(DROP_UNHEARD_PROCESS);
}

#define LABEL_TEXTS(X) X(kind) X(cause) X(runtime_cause) X(algorithm) X(runtime)

static bool label_is(const struct gc_label_record *record, const struct gc_label *label)
{
#define SAME_TEXT(name) \
    strncmp(record->name, label->name ? label->name : "", sizeof(record->name) - 1) == 0 &&
    return LABEL_TEXTS(SAME_TEXT) record->full == label->full;
#undef SAME_TEXT
}

/* Under the lock: the offset of the label's record, or 0. */
static uint32_t keep_label(const struct gc_label *label)
{
    for (struct known_label **link = &kept.labels; *link; link = &(*link)->next) {
        struct known_label *found = *link;
        if (!label_is(&found->copy, label))
            continue;
        *link = found->next;
        found->next = kept.labels;
        kept.labels = found;
        return found->copy.head.offset;
    }

    if (kept.label_count == LABEL_LIMIT) {
        runtime_count_drop(DROP_TOO_MANY_CAUSES);
        return 0;
    }

    struct known_label *added = runtime_allocate(sizeof(*added));
    struct gc_label_record *record =
        added ? segment_append(&runtime.segment, sizeof(*record)) : NULL;
    if (!record)
        return 0;

    added->copy.head = record->head;
    added->copy.full = label->full;
#define COPY_TEXT(name) \
    text_copy(added->copy.name, sizeof(added->copy.name), label->name ? label->name : "");
    LABEL_TEXTS(COPY_TEXT)
#undef COPY_TEXT
    *record = added->copy;
    record_commit(&record->head, RECORD_GC_LABEL);

    added->next = kept.labels;
    kept.labels = added;
    kept.label_count++;
    return added->copy.head.offset;
}

static void store_figures(const struct gc_cycle *cycle, int64_t end_ns, enum gc_outcome outcome)
{
    struct collection_record *record = cycle->record;
    /* Only the first pause and the last change what a collection is called. */
    if (cycle->pauses == 1 || outcome == GC_FINISHED)
        STORE(record->label, keep_label(&cycle->label));
    STORE(record->pauses, (uint32_t)min64(cycle->pauses, UINT32_MAX));
    STORE(record->start_ns, cycle->start_ns);
    STORE(record->end_ns, end_ns);
    STORE(record->pause_ns, cycle->pause_ns);
    STORE(record->max_pause_ns, cycle->max_pause_ns);
    STORE(record->cpu_ns, cycle->cpu_ns);
    if (cycle->record_has_memory)
        copy_words(record->memory, &cycle->memory, sizeof(cycle->memory));
    enum collection_stage stage = cycle->counted ? COLLECTION_COUNTED : COLLECTION_TENTATIVE;
    RELEASE(record->stage, outcome == GC_FINISHED ? COLLECTION_FINISHED : stage);
}

/* Under the lock, which it is also committed under: a live reader relies on that. */
static void add_record(struct gc_cycle *cycle, const struct thread_state *self)
{
    if (kept.pid != runtime.pid) {
        kept = (struct kept){.pid = runtime.pid};
        if (settings.live)
            announce_segment();
    }

    if (kept.collections >= settings.limit) {
        runtime_count_drop(DROP_TOO_MANY_COLLECTIONS);
        return;
    }

    kept.collections++;
    cycle->record_has_memory = cycle->has_memory;
    cycle->record = segment_append(
        &runtime.segment, sizeof(*cycle->record) + (cycle->has_memory ? sizeof(cycle->memory) : 0));
    if (!cycle->record)
        return;
    cycle->record->region = self->tree.top ? self->tree.top->record->head.offset : 0;
    record_commit(&cycle->record->head, RECORD_COLLECTION);
}

static void keep_length(struct gc_cycle *cycle, int64_t ns)
{
    size_t at = (size_t)(cycle->kept_lengths++ % PAUSES_PER_RECORD);
    if (at == 0) {
        bool room = kept.pause_records++ < settings.limit;
        cycle->lengths = room ? segment_append(&runtime.segment, sizeof(*cycle->lengths)) : NULL;
        if (cycle->lengths) {
            cycle->lengths->collection = cycle->record->head.offset;
            record_commit(&cycle->lengths->head, RECORD_PAUSES);
        }
    }
    if (!cycle->lengths) {
        runtime_count_drop(DROP_TOO_MANY_PAUSES);
        return;
    }
    cycle->lengths->ns[at] = (float)ns;
    RELEASE(cycle->lengths->count, (uint32_t)at + 1);
}

static void start_afresh(struct gc_cycle *cycle)
{
#define UNKNOWN_FIGURE(name) .name = UNKNOWN,
    *cycle = (struct gc_cycle){
        .label.full = UNKNOWN, .memory = {GC_MEMORY_FIGURES(UNKNOWN_FIGURE)}, .pid = runtime.pid};
#undef UNKNOWN_FIGURE
}

void sjp_gc_pause_begin(struct gc_cycle *cycle)
{
    if (runtime_enter() < 0)
        return;
    /* A forked child has no part in the collection that its parent was in. */
    if (cycle->pid != runtime.pid || cycle->finished)
        start_afresh(cycle);
    struct thread_state *self = cycle->paused ? NULL : thread_self();
    if (self) {
        cycle->paused = true;
        cycle->paused_at_ns = gc_ledger_begin(self);
        cycle->thread_cpu_ns = self->gc.cpu_ns;
        cycle->thread_guesses = self->gc.guesses;
    }
    runtime_leave();
}

static void count_pause(struct gc_cycle *cycle, struct thread_state *self, enum gc_outcome outcome)
{
    DEBUG_ASSERT(cycle->paused && !cycle->finished);
    int64_t end_ns = gc_ledger_end(self);
    int64_t length_ns = end_ns - cycle->paused_at_ns;
    int64_t earlier_ns = cycle->pause_ns;
    if (cycle->pauses++ == 0)
        cycle->start_ns = cycle->paused_at_ns;
    cycle->pause_ns += length_ns;
    cycle->max_pause_ns = max64(cycle->max_pause_ns, length_ns);
    cycle->cpu_ns = known(cycle->cpu_ns) && cycle->thread_guesses == self->gc.guesses
                        ? cycle->cpu_ns + min64(self->gc.cpu_ns - cycle->thread_cpu_ns, length_ns)
                        : UNKNOWN;

    if (settings.off || outcome == GC_WAS_NONE)
        return;
    mark_measured();
    runtime_lock();
    if (cycle->pauses == 1)
        add_record(cycle, self);
    if (cycle->record && cycle->pauses == 2)
        keep_length(cycle, earlier_ns);
    if (cycle->record && cycle->pauses >= 2)
        keep_length(cycle, length_ns);
    if (cycle->record)
        store_figures(cycle, end_ns, outcome);
    runtime_unlock();
    timeline_add_wait(self, STATE_GC, cycle->paused_at_ns, end_ns,
                      cycle->record ? &cycle->record->head : NULL);
}

void sjp_gc_pause_end(struct gc_cycle *cycle, enum gc_outcome outcome)
{
    int result = runtime_enter();
    if (result == 0) {
        if (cycle->paused && cycle->pid == runtime.pid && local.self && local.self->gc.depth)
            count_pause(cycle, local.self, outcome);
        runtime_leave();
    } else if (outcome == GC_FINISHED) {
        runtime_refusal(result);
    }
    cycle->paused = false;
    cycle->finished = outcome != GC_GOES_ON;
}
