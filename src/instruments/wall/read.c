/* Makes a history of the sampler's records in the journal, and draws its conclusions. */
#include "instruments/wall/wall.h"

#include "base/mpi_functions.h"
#include "base/number.h"
#include "instruments/wall/records.h"
#include "segment/locks.h"
#include "stacks/namer.h"

#include <inttypes.h>
#include <string.h>

/* Less than this of running time without stacks is not worth a warning. */
#define NOTABLE_CPU_NS (20 * NS_PER_MS)
#define NOTABLE_PARKED_NS (100 * NS_PER_MS)

enum {
    NOTABLE_DIVISOR = 20,
    LOW_RATE_HZ = 50
};

struct reading {
    const struct assembly *assembly;
    struct history history;
    struct stack_namer *namer;
    ARRAY(const struct actor_record *) actor_records;
    ARRAY(uint32_t) actor_of_record; /* NOBODY if the profile has no such thread. */
    ARRAY(uint32_t) activity_of_tally;
    struct map lock_names; /* By process and address. */
};

static uint32_t actor_numbered(const struct reading *reading, uint64_t number)
{
    return number < reading->actor_of_record.count ? reading->actor_of_record.items[number]
                                                   : NOBODY;
}

/* A JVM that names its threads also shows its pauses, so where there were none that is 0. */
static void note_java_thread(const struct assembly *assembly, const struct actor_record *record,
                             struct thread *thread)
{
    const char *name = record->name ? segment_text(assembly->journal, record->name, NULL) : NULL;
    struct profile *profile = assembly->profile;
    if (name && thread->count == 1 && strcmp(name, VARIOUS_OBJECTS) != 0)
        thread->name = profile_text(profile, name);

    int64_t *gc_ns = &profile->processes.items[thread->process].time.state_ns[STATE_GC];
    if (!name || known(*gc_ns))
        return;
    *gc_ns = 0;
    FOR_EACH(each, &profile->threads) {
        if (each->process == thread->process)
            each->time.state_ns[STATE_GC] = 0;
    }
}

static bool read_actors(struct reading *reading)
{
    const struct assembly *assembly = reading->assembly;
    struct history *history = &reading->history;
    SEGMENT_FOR_EACH(actor_record, record, assembly->journal, RECORD_WALL_ACTOR) {
        const struct actor_record **kept = ARRAY_PUSH(&reading->actor_records);
        uint32_t *number = ARRAY_PUSH(&reading->actor_of_record);
        if (!kept || !number)
            return false;
        *kept = record;
        *number = NOBODY;
        int64_t thread =
            assembly_locate(assembly, record->pid, record->tid, sane(record->last_ns), 0).thread;
        if (!known(thread))
            continue;

        note_java_thread(assembly, record, &assembly->profile->threads.items[thread]);
        struct actor *actor = ARRAY_PUSH(&history->actors);
        if (!actor)
            return false;
        *number = (uint32_t)history->actors.count - 1;
        uint32_t main = actor_numbered(reading, record->main);
        *actor = (struct actor){thread, main == NOBODY ? *number : main,
                                actor_numbered(reading, record->parent), record->has_client != 0,
                                sane(record->polled_ns)};
    }
    return true;
}

static void index_lock_name(struct reading *reading, int64_t process, const char *address,
                            const char *name)
{
    int64_t *place =
        address && name ? map_at(&reading->lock_names, process, strtoull(address, NULL, 16)) : NULL;
    if (place)
        *place = (intptr_t)name;
}

/* A child is named by what it became, though it may have been seen before its exec. */
static const char *name_actor(const struct reading *reading, uint32_t actor, int64_t asker)
{
    if (actor == NOBODY)
        return NULL;
    const struct history *history = &reading->history;
    const struct thread *thread =
        &history->profile->threads.items[history->actors.items[actor].thread];
    return thread->process == asker ? thread->name : history_process(history, actor)->command;
}

static const char *name_object(const struct reading *reading, const struct doing *doing,
                               int64_t process)
{
    static const char *const team_barriers[PSEUDO_BARRIERS_END] = {
        [ADDRESS_OF_TEAM_BARRIER] = OPENMP_PREFIX "barrier",
        [ADDRESS_OF_TEAM_END] = OPENMP_PREFIX "end parallel",
        [ADDRESS_OF_TEAM_START] = OPENMP_PREFIX "idle",
        [ADDRESS_OF_TASKWAIT] = OPENMP_PREFIX "taskwait",
        [ADDRESS_OF_ORDERED] = OPENMP_PREFIX "ordered",
    };
    struct profile *profile = reading->history.profile;
    if (doing->object_kind == OBJECT_TEXT)
        return profile_text(profile, segment_text(reading->assembly->journal, doing->object, NULL));
    if (doing->object_kind == OBJECT_ACTOR)
        return name_actor(reading, actor_numbered(reading, doing->object), process);
    if (doing->object_kind == OBJECT_MPI && doing->object < FUNCTION_COUNT)
        return profile_text(profile, mpi_functions[doing->object].name);
    if (doing->object_kind == OBJECT_TEAM && doing->object < PSEUDO_BARRIERS_END)
        return profile_text(profile, team_barriers[doing->object]);
    if (doing->object_kind != OBJECT_LOCK)
        return NULL;
    if (doing->object == ADDRESS_OF_CRITICAL || doing->object == ADDRESS_OF_ATOMIC)
        return profile_text(profile, doing->object == ADDRESS_OF_ATOMIC ? OPENMP_PREFIX "atomic"
                                                                        : OPENMP_PREFIX "critical");
    int64_t name = map_get(&reading->lock_names, process, doing->object);
    return known(name) ? (const char *)name : profile_format(profile, "0x%" PRIx64, doing->object);
}

static struct activity make_activity(struct reading *reading, const struct tally_record *tally,
                                     uint32_t actor)
{
    struct profile *profile = reading->history.profile;
    const struct doing *doing = &tally->doing;
    const struct actor_record *record = reading->actor_records.items[doing->actor];
    struct location at = assembly_locate(reading->assembly, record->pid, record->tid,
                                         sane(tally->last_ns), doing->region);
    int64_t index = known_or(at.thread, reading->history.actors.items[actor].thread);
    const struct thread *thread = &profile->threads.items[index];
    return (struct activity){
        .sample = {.process = thread->process,
                   .thread = index,
                   .tid = thread->tid,
                   .state = profile_text(profile, state_styles[doing->state].name),
                   .cause = profile_text(profile, cause_types[doing->cause].name),
                   .object = name_object(reading, doing, thread->process),
                   .stack = doing->stack ? stack_namer_get(reading->namer, doing->stack) : UNKNOWN,
                   .region = at.region,
                   .count = sane(tally->count),
                   .wall_ns = min64(sane(tally->ns), reading->history.end_ns * 1024 + NS_PER_S),
                   /* The kernel does not say where a thread stood in a run queue. */
                   .estimated =
                       doing->state == STATE_READY ? profile_text(profile, "stack") : NULL},
        .actor = actor,
        .state = doing->state,
        .cause = doing->cause,
        .awaits_request = doing->flags & DOING_AWAITS_REQUEST,
        .parked = doing->flags & DOING_PARKED,
        .booked_as_sleep = doing->flags & DOING_BOOKED_AS_SLEEP,
    };
}

static bool read_tallies(struct reading *reading)
{
    struct history *history = &reading->history;
    SEGMENT_FOR_EACH(tally_record, tally, reading->assembly->journal, RECORD_WALL_TALLY) {
        uint32_t actor = actor_numbered(reading, tally->doing.actor);
        bool usable =
            actor != NOBODY && tally->doing.state < STATE_COUNT && tally->doing.cause < CAUSE_COUNT;
        uint32_t *number = ARRAY_PUSH(&reading->activity_of_tally);
        if (!number || (usable && !ARRAY_PUSH(&history->activities)))
            return false;
        *number = usable ? (uint32_t)history->activities.count - 1 : NOBODY;
        if (usable)
            history->activities.items[*number] = make_activity(reading, tally, actor);
    }
    return true;
}

static bool read_span(struct reading *reading, struct span span, int64_t *last_ns)
{
    struct history *history = &reading->history;
    span.actor = actor_numbered(reading, span.actor);
    span.peer = actor_numbered(reading, span.peer);
    span.link = span.peer == NOBODY || span.link > LINK_PROCESS ? LINK_NONE : span.link;
    span.activity = span.activity < reading->activity_of_tally.count
                        ? reading->activity_of_tally.items[span.activity]
                        : NOBODY;
    *last_ns = span.start_ns =
        clamp64(sane(span.start_ns) - reading->assembly->epoch_ns, *last_ns, history->end_ns);

    struct span *added = span.actor == NOBODY ? NULL : ARRAY_PUSH(&history->spans);
    if (added)
        *added = span;
    return added || span.actor == NOBODY;
}

static bool read_spans(struct reading *reading)
{
    int64_t last_ns = 0;
    SEGMENT_FOR_EACH(span_block_record, block, reading->assembly->journal, RECORD_WALL_SPANS) {
        for (int64_t i = 0; i < min64(block->count, SPANS_PER_BLOCK); i++) {
            if (!read_span(reading, block->spans[i], &last_ns))
                return false;
        }
    }
    return true;
}

static void warn_of_goroutines(const struct history *history)
{
    FOR_EACH(activity, &history->activities) {
        if (activity->parked &&
            activity->sample.wall_ns > max64(history->end_ns / 4, NOTABLE_PARKED_NS)) {
            profile_warn(history->profile,
                         "parked goroutines are not shown: %s's waits for channels, locks, timers "
                         "and the network have no stacks of its own.",
                         history_process(history, activity->actor)->name);
            return;
        }
    }
}

static void add_notices(const struct reading *reading, const struct sampling_record *record)
{
    const struct assembly *assembly = reading->assembly;
    struct profile *profile = assembly->profile;
    struct run *run = &profile->runs.items[assembly->run];
    int64_t sampled_ns = reading->history.end_ns;
    run->sample_hz =
        sampled_ns ? (int64_t)((__int128)sane(record->polls) * NS_PER_S / sampled_ns) : 0;

    int64_t wanted_hz = record->wanted_hz > 0 ? record->wanted_hz * 3 / 4 : LOW_RATE_HZ;
    if (!record->waits_only && sampled_ns > NS_PER_S && run->sample_hz < wanted_hz)
        profile_warn(profile, "threads were sampled only %s times a second, %s.",
                     format_count(run->sample_hz).text,
                     record->wanted_hz
                         ? "which is all that there was time for"
                         : "to keep the cost down or for lack of a CPU; see --sample-rate");
    if (record->denied_pid)
        profile_warn(profile,
                     "waits have no stacks or objects in process %s, which you have no right to "
                     "trace. Run as its user with kernel.yama.ptrace_scope=0, start it under "
                     "`sojourn run`, or get CAP_SYS_PTRACE.",
                     format_integer(record->denied_pid).text);

    uint32_t actor = actor_numbered(reading, record->unsampled_actor);
    const char *reason = segment_text(assembly->journal, record->unsampled_reason, NULL);
    if (reason && !record->waits_only && actor != NOBODY &&
        record->unsampled_cpu_ns > max64(sampled_ns / NOTABLE_DIVISOR, NOTABLE_CPU_NS))
        profile_warn(profile, "running time has no stacks in %s: %s.",
                     history_process(&reading->history, actor)->name, reason);
    warn_of_goroutines(&reading->history);
    if (assembly->abandoned && run->elapsed_ns > sampled_ns + NS_PER_S / 10)
        profile_warn(profile, "stacks end after %s, when sojourn was killed.",
                     format_duration(sampled_ns).text);
    profile_drop(profile, "milliseconds of stacks for which there was no memory",
                 sane(record->lost_ns) / NS_PER_MS,
                 "free space in /dev/shm, or set SOJOURN_TMPDIR to a roomier tmpfs");
}

void read_wall_samples(const struct assembly *assembly)
{
    struct profile *profile = assembly->profile;
    const struct sampling_record *record =
        segment_next(assembly->journal, NULL, RECORD_WALL_SAMPLING, sizeof(*record));
    if (!record)
        return;

    int64_t elapsed_ns = known_or(profile->runs.items[assembly->run].elapsed_ns, 0);
    struct reading reading = {
        .assembly = assembly,
        .history = {profile, assembly->run,
                    clamp64(sane(record->last_ns) - assembly->epoch_ns, 0, elapsed_ns)},
        .namer = stack_namer_open(assembly->journal, profile),
    };
    FOR_EACH(lock, &profile->locks)
        index_lock_name(&reading, lock->process, lock->address, lock->lock);
    FOR_EACH(wait, &profile->lock_waits)
        index_lock_name(&reading, wait->process, wait->address, wait->lock);
    if (reading.namer && read_actors(&reading) && read_tallies(&reading) && read_spans(&reading))
        add_notices(&reading, record);
    else
        profile->out_of_memory = true;
    reading.history.root = actor_numbered(&reading, 0);
    history_conclude(&reading.history);

    stack_namer_close(reading.namer);
    ARRAY_FREE(&reading.actor_records);
    ARRAY_FREE(&reading.actor_of_record);
    ARRAY_FREE(&reading.activity_of_tally);
    map_free(&reading.lock_names);
}
