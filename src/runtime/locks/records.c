/*
 * Finds and fills the records of locks. Past the limit, new locks share a record for each caller;
 * past a further reserve, a thread has one for each kind of event. So totals stay true.
 */
#include "runtime/locks/state.h"

enum {
    FIRST_SLOTS = 32,
    OWN_RECORDS = 64,
    RESERVED_RECORDS = 4096,
    HOLDER_STACKS = 4096,
};

static int64_t record_count;
static int64_t holder_stack_count;
static int64_t traced_count;

void lock_records_after_fork(void)
{
    record_count = holder_stack_count = traced_count = 0;
}

void lock_key_unwind(struct lock_key *key, const struct call_frame *caller)
{
    /* The frames that may be wrappers will be skipped, so the depth counts from their end. */
    struct call_frame frame = *caller;
    size_t inner = unwind_site(&frame, key->frames, SITE_FRAMES, NULL, &(bool){false}) - 1;
    key->depth = inner + unwind(frame, key->frames + inner, locks.settings.stack_depth);
}

static uint64_t hash_key(const struct lock_key *key, uint32_t region)
{
    uint64_t kind = (uint64_t)LOAD(locks.unloads) << 40 | (uint64_t)key->family << 36 |
                    (uint64_t)key->activity << 32 | region;
    uint64_t hash = hash_pair(key->address, kind);
    for (size_t i = 0; i < key->depth; i++)
        hash = hash_pair(hash, key->frames[i]);
    for (size_t i = 0; i < SITE_FRAMES && key->holder.frames[i]; i++)
        hash = hash_pair(hash, ~key->holder.frames[i]);
    return hash;
}

static struct lock_entry **slot_of(const struct lock_tables *tables, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        struct lock_entry **slot = &tables->slots[at & tables->mask];
        if (!*slot || (*slot)->key == hash)
            return slot;
    }
}

static bool make_room(struct lock_tables *tables)
{
    if (tables->forks != locks.forks)
        *tables = (struct lock_tables){.forks = locks.forks};
    if (tables->slots && tables->count * 2 <= tables->mask)
        return true;

    struct lock_tables old = *tables;
    size_t count = old.slots ? (old.mask + 1) * 2 : FIRST_SLOTS;
    struct lock_entry **slots = runtime_obtain(count * sizeof(*slots));
    if (!slots)
        return false;

    tables->slots = slots;
    tables->mask = count - 1;
    for (size_t i = 0; old.slots && i <= old.mask; i++) {
        if (old.slots[i])
            *slot_of(tables, old.slots[i]->key) = old.slots[i];
    }
    return true;
}

static int64_t *count_of(const struct lock_key *key)
{
    return key->activity == ACTIVITY_HOLDER_STACK ? &holder_stack_count : &record_count;
}

static struct lock_entry *add_entry(const struct lock_key *key, uint32_t region)
{
    lock_names_inherit();
    uint64_t origin[ORIGIN_FRAMES];
    lock_origin_of(key->address, origin);
    lock_modules_note(&(uint64_t){key->address}, 1);
    lock_modules_note(origin, ORIGIN_FRAMES);
    lock_modules_note(key->holder.frames, SITE_FRAMES);
    lock_modules_note(key->frames, key->depth);
    size_t stack_bytes = key->depth * sizeof(*key->frames);
    struct lock_record *record = runtime_append(sizeof(*record) + stack_bytes);
    struct lock_entry *entry = record ? runtime_obtain(sizeof(*entry)) : NULL;
    if (!entry)
        return NULL;

    __atomic_fetch_add(count_of(key), 1, __ATOMIC_RELAXED);
    record->family = key->family;
    record->activity = key->activity;
    record->depth = (uint16_t)key->depth;
    record->region = region;
    record->address = key->address;
    record->holder = key->holder;
    memcpy(record->origin, origin, sizeof(origin));
    memcpy(record->frames, key->frames, stack_bytes);
    record_commit(&record->head, RECORD_LOCK);
    entry->record = record;
    bool has_histogram = locks.settings.histograms && key->activity != ACTIVITY_HOLDER_STACK;
    entry->histogram = has_histogram ? runtime_append(sizeof(*entry->histogram)) : NULL;
    if (entry->histogram) {
        entry->histogram->lock = record->head.offset;
        record_commit(&entry->histogram->head, RECORD_LOCK_HISTOGRAM);
    }
    return entry;
}

static struct lock_entry *find_entry(struct lock_tables *tables, const struct lock_key *key,
                                     uint32_t region, int64_t limit)
{
    uint64_t hash = hash_key(key, region);
    struct lock_entry **slot = slot_of(tables, hash);
    if (!*slot && LOAD(*count_of(key)) < limit && (*slot = add_entry(key, region))) {
        (*slot)->key = hash;
        tables->count++;
    }
    return *slot;
}

static uint32_t open_region(void)
{
    const struct node *top = local.self->tree.top;
    return top ? top->record->head.offset : 0;
}

struct lock_entry *lock_entry_for(struct lock_thread *thread, const struct lock_key *key)
{
    struct lock_tables *tables = &thread->tables;
    if (!make_room(tables))
        return NULL;
    if (key->activity == ACTIVITY_HOLDER_STACK)
        return find_entry(tables, key, 0, HOLDER_STACKS);

    uint32_t region = open_region();
    int64_t limit = locks.settings.record_limit;
    /* Records are by thread, so many threads would use up a limit that is meant for many locks. */
    bool has_own = tables->count < OWN_RECORDS && limit >= DEFAULT_LOCK_RECORDS;
    struct lock_entry *entry = find_entry(tables, key, region, has_own ? INT64_MAX : limit);
    if (LIKELY(entry))
        return entry;

    runtime_count_drop(DROP_LOCK_RECORDS);
    struct lock_key folded = *key;
    folded.address = ADDRESS_OF_OTHERS;
    entry = find_entry(tables, &folded, region, limit + RESERVED_RECORDS);
    folded.depth = 0;
    folded.holder = (struct lock_site){0};
    return entry ? entry : find_entry(tables, &folded, 0, INT64_MAX);
}

static void add_trace(struct lock_thread *thread, const struct lock_entry *entry,
                      const struct lock_sample *sample)
{
    struct lock_tables *tables = &thread->tables;
    if (LOAD(traced_count) >= locks.settings.record_limit ||
        __atomic_fetch_add(&traced_count, 1, __ATOMIC_RELAXED) >= locks.settings.record_limit) {
        runtime_count_drop(DROP_LOCK_TRACES);
        return;
    }

    if (!tables->trace || tables->traced == TRACES_PER_RECORD) {
        tables->traced = 0;
        tables->trace = runtime_append(sizeof(*tables->trace));
        if (!tables->trace)
            return;
        record_commit(&tables->trace->head, RECORD_LOCK_TRACE);
    }

    struct traced_event *event = &tables->trace->events[tables->traced++];
    *event = (struct traced_event){0,
                                   thread->stack.tid,
                                   sample->slept,
                                   sample->start_ns,
                                   sample->duration_ns,
                                   sample->spin_ns};
    RELEASE(event->lock, entry->record->head.offset);
}

void lock_entry_add(struct lock_thread *thread, struct lock_entry *entry,
                    const struct lock_sample *sample)
{
    struct lock_record *record = entry->record;
    if (sample->duration_ns < locks.settings.min_ns && record->activity <= ACTIVITY_HOLD)
        return;

    struct lock_tally *tally = &record->tallies[sample->slept];
    BUMP(tally->total_ns, sample->duration_ns);
    BUMP(tally->spin_ns, sample->spin_ns);
    BUMP(tally->readers, sample->readers);
    BUMP(tally->estimates, sample->estimated);
    STORE(tally->max_ns, max64(tally->max_ns, sample->duration_ns));
    BUMP(tally->count, 1);
    if (entry->histogram) {
        int power = 63 - __builtin_clzll(sample->duration_ns | 1);
        BUMP(entry->histogram->counts[sample->slept][min64(power, DURATION_POWERS - 1)], 1);
    }
    if (locks.settings.trace)
        add_trace(thread, entry, sample);
}

static struct lock_entry **recent_hold(struct lock_tables *tables,
                                       const struct lock_release *release)
{
    uint64_t hash = hash_pair(release->address, release->hold.site.frames[0]);
    return &tables->recent_holds[hash % RECENT_HOLDS];
}

void lock_add_hold(struct lock_thread *thread, const struct lock_release *release)
{
    struct lock_key key;
    key.address = release->address;
    key.family = release->family;
    key.activity = ACTIVITY_HOLD;
    key.holder = (struct lock_site){0};
    key.depth = site_length(&release->hold.site);
    memcpy(key.frames, release->hold.site.frames, sizeof(release->hold.site.frames));
    int64_t unloads = LOAD(locks.unloads);
    struct lock_entry *entry = lock_entry_for(thread, &key);
    if (!entry)
        return;
    lock_entry_add(thread, entry, &(struct lock_sample){release->hold.since_ns, release->held_ns});

    struct lock_tables *tables = &thread->tables;
    if (tables->recent_unloads != unloads)
        memset(tables->recent_holds, 0, sizeof(tables->recent_holds));
    tables->recent_unloads = unloads;
    *recent_hold(tables, release) = entry;
}

static bool is_record_of(const struct lock_record *record, const struct lock_release *release)
{
    const uint64_t *frames = release->hold.site.frames;
    size_t depth = 0;
    for (; depth < SITE_FRAMES && frames[depth]; depth++) {
        if (depth == record->depth || record->frames[depth] != frames[depth])
            return false;
    }
    return depth == record->depth && record->address == release->address &&
           record->family == release->family && record->region == open_region();
}

bool lock_add_recent_hold(struct lock_thread *thread, const struct lock_release *release)
{
    struct lock_tables *tables = &thread->tables;
    if (local.busy || !local.self || locks.settings.trace || runtime_is_off() ||
        runtime_was_forked() || tables->forks != locks.forks ||
        tables->recent_unloads != LOAD(locks.unloads))
        return false;

    struct lock_entry *entry = *recent_hold(tables, release);
    if (!entry || !is_record_of(entry->record, release))
        return false;
    lock_entry_add(thread, entry, &(struct lock_sample){release->hold.since_ns, release->held_ns});
    return true;
}
