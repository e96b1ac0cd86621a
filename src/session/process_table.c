#include "session/process_table.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum {
    LATEST_START_TICKS = 100
};

struct gathering {
    struct process_table *table;
    struct map by_birth;
};

static int64_t index_of(const struct gathering *gathering, int64_t pid, int64_t pid_namespace,
                        int64_t born_tick)
{
    const struct life *lives = gathering->table->lives.items;
    int64_t index = map_get(&gathering->by_birth, pid, born_tick);
    while (known(index) && task_namespaces_differ(lives[index].pid_namespace, pid_namespace))
        index = lives[index].twin;
    return index;
}

static struct life *life_of(struct gathering *gathering, int64_t pid, int64_t pid_namespace,
                            int64_t born_tick, int64_t born_ns)
{
    struct process_table *table = gathering->table;
    int64_t index = index_of(gathering, pid, pid_namespace, born_tick);
    if (!known(index)) {
        int64_t *first = map_at(&gathering->by_birth, pid, born_tick);
        struct life *added = first ? ARRAY_PUSH(&table->lives) : NULL;
        table->out_of_memory |= !added;
        if (!added)
            return NULL;
        *added = (struct life){.pid = pid,
                               .pid_namespace = pid_namespace,
                               .twin = *first,
                               .born_tick = born_tick,
                               .born_ns = INT64_MAX,
                               .process = UNKNOWN};
        index = *first = added - table->lives.items;
    }

    /* Every estimate of a birth is the latest that it can have been. */
    struct life *life = &table->lives.items[index];
    life->born_ns = min64(life->born_ns, sane(born_ns));
    return life;
}

/* A forked child first reads the clock after its first wait for a CPU, which is in its totals. */
static int64_t latest_birth_ns(const struct segment_header *header)
{
    struct task_sample ender = sane_sample(&header->ender);
    int64_t awake_ns = known_or(ender.cpu_ns, 0) + known_or(ender.ready_ns, 0);
    return ender.at_ns > awake_ns ? min64(header->born_ns, ender.at_ns - awake_ns)
                                  : header->born_ns;
}

/* False if it is not kept: a segment can be in the journal and in its file at once. */
static bool add_image(struct gathering *gathering, struct program_image image)
{
    const struct segment_header *header = image.image.header;
    struct life *life = life_of(gathering, header->pid, header->pid_namespace, header->born_tick,
                                latest_birth_ns(header));
    if (!life)
        return false;

    size_t at = life->images.count;
    while (at > 0 && life->images.items[at - 1].image.header->started_ns > header->started_ns)
        at--;
    if (at > 0 && life->images.items[at - 1].image.header->started_ns == header->started_ns)
        return false;
    if (!ARRAY_PUSH(&life->images)) {
        gathering->table->out_of_memory = true;
        return false;
    }

    for (size_t i = life->images.count - 1; i > at; i--)
        life->images.items[i] = life->images.items[i - 1];
    life->images.items[at] = image;
    if (at == 0)
        life->parent_pid = header->parent_pid;
    return true;
}

static void add_read(struct gathering *gathering, int result, struct program_image image)
{
    if (result == 0 && !add_image(gathering, image))
        free((void *)image.image.header);
    gathering->table->out_of_memory |= result == -ENOMEM;
    gathering->table->unreadable_segments += result < 0 && result != -ENODATA;
}

static void add_file(const char *name, int descriptor, int64_t pid, void *context)
{
    (void)name;
    (void)pid;
    struct program_image image = {.live = segment_is_live(descriptor), .owned = true};
    int result = segment_image_read(&image.image, descriptor, 0);
    add_read(context, result, image);
}

static void add_slot(int result, struct segment_image image, void *context)
{
    add_read(context, result, (struct program_image){.image = image, .owned = true});
}

static void add_archived(struct gathering *gathering)
{
    SEGMENT_FOR_EACH(archived_record, record, &gathering->table->journal, RECORD_ARCHIVED) {
        struct program_image image = {0};
        if ((size_t)record->size <= record_bytes(&record->head) - sizeof(*record) &&
            segment_image_of(&image.image, record->bytes, record->size))
            add_image(gathering, image);
    }
}

/* Its segments, if it has any, name it by the pid that it has in its own namespace. */
static struct life *life_of_watched(struct gathering *gathering,
                                    const struct watched_process *record)
{
    int64_t index = index_of(gathering, record->own_pid, record->pid_namespace, record->born_tick);
    /* One that could not read /proc knew only when it first ran. */
    for (int late = 0; !known(index) && late < LATEST_START_TICKS; late++)
        index = map_get(&gathering->by_birth, record->own_pid, -(record->born_tick + late));

    bool entered = known(index) && gathering->table->lives.items[index].images.count;
    return life_of(gathering, entered ? record->own_pid : record->pid, record->pid_namespace,
                   entered ? gathering->table->lives.items[index].born_tick : record->born_tick,
                   record->born_ns);
}

static void add_watched(struct gathering *gathering)
{
    struct process_table *table = gathering->table;
    SEGMENT_FOR_EACH(watched_process, record, &table->journal, RECORD_WATCHED_PROCESS) {
        struct life *life = life_of_watched(gathering, record);
        if (!life)
            return;
        life->watched = record;
        life->pid = record->pid;
        if (!life->images.count || record->own_pid != record->pid)
            life->parent_pid = record->parent_pid;
    }

    SEGMENT_FOR_EACH(watched_thread, record, &table->journal, RECORD_WATCHED_THREAD) {
        const struct watched_process *owner = segment_record_at(
            &table->journal, record->process, RECORD_WATCHED_PROCESS, sizeof(*owner));
        struct life *life = owner ? life_of_watched(gathering, owner) : NULL;
        /* Where their namespaces could not be read, two may have been taken for one. */
        if (!life || life->watched != owner)
            continue;
        const struct watched_thread **slot = ARRAY_PUSH(&life->watched_threads);
        if (slot)
            *slot = record;
    }
}

static int compare_births(const void *left, const void *right)
{
    const struct life *a = left;
    const struct life *b = right;
    return a->born_ns != b->born_ns ? compare64(a->born_ns, b->born_ns) : compare64(a->pid, b->pid);
}

/* `view` is an enum pid_view, or the number of a namespace. */
static struct life *find(const struct process_table *table, int64_t view, int64_t pid,
                         int64_t at_ns)
{
    const struct pid_use *uses = table->pid_uses.items;
    int64_t index = map_get(&table->latest_of_pid, pid, view);
    /* A birth may be put up to a clock tick late, so the first life with a pid needs no proof. */
    while (known(index) && uses[index].life->born_ns > at_ns && known(uses[index].earlier))
        index = uses[index].earlier;
    return known(index) ? uses[index].life : NULL;
}

struct life *process_table_find(const struct process_table *table, enum pid_view view, int64_t pid,
                                int64_t at_ns)
{
    return find(table, view, pid, at_ns);
}

/* By a pid from a segment of `teller`. */
static struct life *find_told(const struct process_table *table, const struct life *teller,
                              int64_t pid, int64_t at_ns)
{
    struct life *life =
        teller->pid_namespace ? find(table, teller->pid_namespace, pid, at_ns) : NULL;
    return life ? life : find(table, PID_ANY, pid, at_ns);
}

bool life_is_named(const struct life *life, const char *name)
{
    const char *last =
        life->images.count ? life->images.items[life->images.count - 1].image.header->name : NULL;
    return (last && strncmp(last, name, TASK_NAME_BYTES) == 0) ||
           (life->watched && strncmp(life->watched->name, name, TASK_NAME_BYTES) == 0);
}

static void add_pid_use(struct process_table *table, struct life *life, int64_t view, int64_t pid)
{
    int64_t *latest = map_at(&table->latest_of_pid, pid, view);
    struct pid_use *use = latest ? ARRAY_PUSH(&table->pid_uses) : NULL;
    table->out_of_memory |= !use;
    if (!use)
        return;
    *use = (struct pid_use){life, *latest};
    *latest = (int64_t)table->pid_uses.count - 1;
}

static void match_reaped(struct process_table *table, struct life *parent,
                         const struct segment_image *image)
{
    SEGMENT_FOR_EACH(reaped_record, record, image, RECORD_REAPED) {
        struct life *life = find_told(table, parent, record->pid, record->at_ns);
        if (life && !life->reaped)
            life->reaped = record;
        else if (!life_is_named(parent, OWN_NAME))
            table->unseen_children++;
        else if (record->signal != SIGKILL) /* As its witness is. */
            table->nested = true;
    }
}

static void link_lives(struct process_table *table)
{
    ARRAY_SORT(&table->lives, compare_births);
    FOR_EACH(life, &table->lives) {
        life->born_tick = life->watched ? life->watched->born_tick : life->born_tick;
        add_pid_use(table, life, PID_OURS, life->pid);
        add_pid_use(table, life, PID_ANY, life->pid);
        if (life->watched && life->watched->own_pid != life->pid && !table->run->attached)
            add_pid_use(table, life, PID_ANY, life->watched->own_pid);
        if (life->pid_namespace)
            add_pid_use(table, life, life->pid_namespace,
                        life->watched ? life->watched->own_pid : life->pid);
    }

    table->root = process_table_find(table, PID_OURS, table->run->pid, table->run->started.at_ns);
    FOR_EACH(life, &table->lives) {
        life->parent = life->watched ? find(table, PID_ANY, life->parent_pid, life->born_ns)
                                     : find_told(table, life, life->parent_pid, life->born_ns);
        if (life->parent)
            life->parent->has_children = true;
        FOR_EACH(image, &life->images)
            match_reaped(table, life, &image->image);
    }
}

int process_table_gather(struct process_table *table, struct segment_image journal,
                         const struct folder *folder, struct error *error)
{
    *table = (struct process_table){.journal = journal};
    table->run = segment_next(&journal, NULL, RECORD_RUN, sizeof(*table->run));
    if (!table->run)
        return FAIL(error, ENODATA, "no program was started");

    struct gathering gathering = {.table = table};
    add_archived(&gathering);
    if (folder) {
        folder_visit_segments(folder, add_file, &gathering);
        table->lost_processes = folder_visit_slots(folder, add_slot, &gathering);
    }

    add_watched(&gathering);
    map_free(&gathering.by_birth);
    link_lives(table);
    return table->out_of_memory
               ? FAIL(error, ENOMEM, "out of memory while reading the measurements")
               : 0;
}

void process_table_free(struct process_table *table)
{
    FOR_EACH(life, &table->lives) {
        FOR_EACH(image, &life->images) {
            if (image->owned)
                free((void *)image->image.header);
        }
        ARRAY_FREE(&life->images);
        ARRAY_FREE(&life->watched_threads);
    }

    ARRAY_FREE(&table->lives);
    ARRAY_FREE(&table->pid_uses);
    map_free(&table->latest_of_pid);
    free((void *)table->journal.header);
}
