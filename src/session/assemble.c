#include "session/assemble.h"

#include "analysis/imbalance/imbalance.h"
#include "base/number.h"
#include "base/text.h"
#include "session/observed.h"
#include "session/witness.h"

#include <assert.h>
#include <string.h>

/* CPU time that no process explains is worth a warning from 5% of the whole and this much. */
#define UNEXPLAINED_CPU_NS (20 * NS_PER_MS)
/* Stolen time is, from a tenth and this much. */
#define LEAST_STOLEN_NS (300 * NS_PER_MS)
enum {
    STOLEN_SHARE = 10,
    UNEXPLAINED_SHARE = 20
};

/* How a life ended. */
struct death {
    int64_t at_ns;
    int64_t exit_code;
    int64_t signal;
    int64_t cpu_ns;
    int64_t teardown_cpu_ns;
    bool running;
};

static const struct program_image *last_image(const struct life *life)
{
    return life->images.count ? &life->images.items[life->images.count - 1] : NULL;
}

/* The last sign of life in a segment whose process nobody saw end. */
static int64_t last_activity_ns(const struct segment_image *image)
{
    int64_t latest_ns = sane(image->header->started_ns);
    SEGMENT_FOR_EACH(thread_record, thread, image, RECORD_THREAD)
        latest_ns = max64(latest_ns, sane(max64(thread->settled.at_ns, thread->last.at_ns)));
    return latest_ns;
}

static bool is_running(const struct life *life)
{
    struct task_status status;
    const struct program_image *last = last_image(life);
    if (life->reaped || (life->watched && life->watched->gone_ns) ||
        (last && last->image.header->ending == ENDING_EXIT))
        return false;
    return (last && last->live) || (task_status(life->pid, &status) &&
                                    status.born_tick == life->born_tick && status.state != 'Z');
}

static int64_t time_of_unseen_death(const struct life *life)
{
    const struct watched_process *watched = life->watched;
    const struct program_image *last = last_image(life);
    int64_t alive_ns = max64(last ? last_activity_ns(&last->image) : 0,
                             watched ? sane(watched->seen_ns) : life->born_ns);
    int64_t gone_ns = watched && watched->gone_ns ? sane(watched->gone_ns) : INT64_MAX;
    if (life->reaped && life->reaped->at_ns <= gone_ns)
        return max64(sane(life->reaped->at_ns), alive_ns);
    return gone_ns == INT64_MAX ? alive_ns : alive_ns + max64(gone_ns - alive_ns, 0) / 2;
}

static struct death find_death(const struct assembly *assembly, const struct life *life)
{
    const struct run_record *run = assembly->table->run;
    const struct program_image *last = last_image(life);
    const struct segment_header *header = last ? last->image.header : NULL;
    struct death death = {.exit_code = UNKNOWN, .signal = UNKNOWN, .cpu_ns = UNKNOWN};
    if (life == assembly->table->root && run->ended_ns && !run->attached) {
        death = (struct death){sane(run->ended_ns), run->exit_code, run->signal, UNKNOWN};
    } else if (last && header->ending == ENDING_EXIT) {
        death.at_ns = sane(header->ender.at_ns);
        death.exit_code = header->exit_code;
        /* Unmapping its memory comes after a process's last word. */
        if (life->reaped)
            death.teardown_cpu_ns =
                max64(sane(life->reaped->family_cpu_ns) - sane(header->family_cpu_ns), 0);
    } else {
        death.running = is_running(life);
        death.at_ns =
            death.running && !run->attached ? assembly->now_ns : time_of_unseen_death(life);
        /* A root that the last poll found gone is what ended the run, so we know when. */
        bool ended_run = life == assembly->table->root && life->watched &&
                         life->watched->gone_ns >= run->ended_ns;
        if (run->attached && run->ended_ns && (ended_run || death.at_ns > run->ended_ns))
            death.at_ns = sane(run->ended_ns);
    }

    if (life->reaped) {
        death.exit_code = life->reaped->exit_code;
        death.signal = life->reaped->signal;
        if (!life->has_children && known(life->reaped->family_cpu_ns))
            death.cpu_ns = sane(life->reaped->family_cpu_ns);
    }
    if (life->watched && life->watched->cpu_final)
        death.cpu_ns = sane(life->watched->cpu_ns);
    return death;
}

/* The watcher's is of the last image, if it saw that one. */
static void note_title(struct assembly *assembly, const struct watched_process *watched,
                       struct process *process)
{
    if (!watched || strncmp(watched->name, process->name, sizeof(watched->name)) != 0)
        return;

    char *title = segment_command(&assembly->table->journal, watched->title);
    if (title && process->command && strcmp(title, process->command) != 0)
        process->title = profile_text(assembly->profile, title);
    free(title);
}

static void finish_process(struct assembly *assembly, struct life *life, int64_t index,
                           const struct death *death)
{
    if (!known(index))
        return;
    struct process *process = &assembly->profile->processes.items[index];
    const struct life *parent = life->parent;
    process->run = assembly->run;
    process->host = assembly->profile->runs.items[assembly->run].host;
    process->parent = known_or(life->process, parent ? parent->process : UNKNOWN);

    /* The parent's image that was running when this one was born. */
    while (!known(life->process) && known(process->parent)) {
        const struct process *image = &assembly->profile->processes.items[process->parent];
        if (image->start_ns <= process->start_ns || !known(image->parent) ||
            assembly->profile->processes.items[image->parent].pid != image->pid)
            break;
        process->parent = image->parent;
    }

    if (!known(life->process))
        life->first_process = index;
    assert(!known(life->process) || index == life->process + 1);
    life->process = index;

    const char *end = END_EXEC;
    if (death) {
        note_title(assembly, life->watched, process);
        process->exit_code = death->exit_code;
        process->signal = death->signal;
        end = known(death->signal) ? END_SIGNAL : (known(death->exit_code) ? END_EXIT : NULL);
        end = death->running ? END_RUNNING : end;
    }
    process->end = profile_text(assembly->profile, end);
}

static void add_thread_of_totals(struct profile *profile, int64_t process, const char *name,
                                 int64_t count, struct task_sample spent)
{
    struct thread *thread = PROFILE_ADD(profile, threads);
    if (!thread)
        return;
    thread->process = process;
    thread->name = profile_text(profile, name);
    thread->count = count;
    thread->time = thread_breakdown(&spent, NULL, 0);
    thread->estimated = profile_text(profile, "wall_ns\nsleep_ns");
}

static int64_t add_outsider(struct assembly *assembly, const struct life *life,
                            struct segment_frame *frame, int64_t cpu_ns)
{
    struct profile *profile = assembly->profile;
    const struct watched_process *watched = life->watched;
    int64_t index = (int64_t)profile->processes.count;
    struct process *process = PROFILE_ADD(profile, processes);
    if (!process)
        return UNKNOWN;

    char *command = segment_command(&assembly->table->journal, watched->command);
    process->pid = life->pid;
    process->name = profile_text_cut(profile, watched->name, sizeof(watched->name));
    process->command = command ? profile_text(profile, command) : process->name;
    if (life == assembly->table->root && !life->images.count && !command)
        process->command = profile->runs.items[assembly->run].command;
    process->rank = assembly->table->run->rank;
    process->start_ns = frame->birth.at_ns - frame->epoch_ns;
    process->elapsed_ns = max64(frame->end_ns - frame->birth.at_ns, 0);
    process->entered = false;
    free(command);

    size_t first_thread = profile->threads.count;
    int64_t unseen_ns = observe_threads(life, frame, frame->birth.at_ns, cpu_ns);
    if (watched->folded_threads > 0)
        add_thread_of_totals(profile, index, "(ended)", sane(watched->folded_threads),
                             sane_sample(&watched->folded));
    if (unseen_ns > NS_PER_MS && !life->images.count)
        add_thread_of_totals(profile, index, "(too brief to see)", UNKNOWN,
                             (struct task_sample){unseen_ns, unseen_ns, UNKNOWN});
    frame_add_observed(frame, profile, index, first_thread);
    free(frame->observed);
    return index;
}

static void add_life(struct assembly *assembly, struct life *life)
{
    struct death death = find_death(assembly, life);
    bool attached = assembly->table->run->attached;
    if (attached && death.at_ns < assembly->epoch_ns)
        return;

    assembly->running += death.running;
    struct task_sample birth = {attached ? max64(life->born_ns, assembly->epoch_ns) : life->born_ns,
                                0, 0};
    if (life == assembly->table->root)
        birth = sane_sample(&assembly->table->run->started);

    bool outside_at_end = !life->images.count;
    FOR_EACH(image, &life->images) {
        const struct segment_header *header = image->image.header;
        bool last = image == last_image(life);
        bool execs = header->ending == ENDING_EXEC;
        outside_at_end = execs && last && life->watched && life->watched->name[0] &&
                         max64(life->watched->seen_ns, life->watched->cpu_final ? INT64_MAX : 0) >
                             header->ender.at_ns;
        struct segment_frame frame = {assembly->epoch_ns, birth, death.at_ns, .pid = life->pid};
        if (execs || !last) {
            frame.end_ns = sane(execs ? header->ender.at_ns : image[1].image.header->started_ns);
            birth = execs ? sane_sample(&header->ender) : (struct task_sample){0};
        } else {
            frame.teardown_cpu_ns = death.teardown_cpu_ns;
            observe_threads(life, &frame, header->started_ns, death.cpu_ns);
        }
        frame.read_locks = assembly->readers->locks;
        frame.regions = &assembly->regions;
        int64_t index = segment_read(&image->image, &frame, assembly->profile);
        finish_process(assembly, life, index, last && !execs ? &death : NULL);
        free(frame.observed);
    }
    if (!outside_at_end)
        return;

    assembly->table->nested |= life->parent && life_is_named(life->parent, OWN_NAME);
    struct segment_frame frame = {assembly->epoch_ns, birth, death.at_ns};
    finish_process(assembly, life, add_outsider(assembly, life, &frame, death.cpu_ns), &death);
}

/* Kernels differ in whether they charge it to the thread, and none says which thread lost it. */
static void warn_of_stolen_time(const struct run_record *run, struct profile *profile)
{
    int64_t stolen_ns = sane(run->stolen_at_end.stolen_ns) - sane(run->stolen_at_start.stolen_ns);
    int64_t wanted_ns = sane(run->stolen_at_end.wanted_ns) - sane(run->stolen_at_start.wanted_ns);
    if (stolen_ns >= LEAST_STOLEN_NS && wanted_ns >= stolen_ns &&
        stolen_ns >= wanted_ns / STOLEN_SHARE)
        profile_warn(profile,
                     "a hypervisor took %.0f%% of this machine's CPU time, which the kernel counts "
                     "as run or as sleep.",
                     100.0 * (double)stolen_ns / (double)wanted_ns);
}

static bool is_witness(const struct life *life)
{
    return life->parent && life_is_named(life->parent, OWN_NAME) &&
           life_is_named(life, WITNESS_NAME);
}

static void add_notices(const struct assembly *assembly, size_t first_process)
{
    const struct process_table *table = assembly->table;
    struct profile *profile = assembly->profile;
    profile_drop(profile, "processes that ended before they were seen", table->unseen_children,
                 "they are static, or were started without LD_PRELOAD; link them dynamically");
    profile_drop(profile, "processes whose measurements were overwritten",
                 table->unreadable_segments, "look for a stray write in the program");
    profile_drop(profile, "processes whose regions and locks could not be kept",
                 table->lost_processes,
                 "if they start as another user or in a sandbox, run sojourn there; else free "
                 "space in /dev/shm");
    profile_drop(profile, "observations for which there was no memory",
                 sane(table->journal.header->drops[DROP_NO_SPACE]),
                 "free space in /dev/shm, or set SOJOURN_TMPDIR to a roomier tmpfs");
    if (table->nested)
        profile_warn(profile, "another sojourn ran inside this one. The regions, locks and "
                              "collections of its command are in its own report only.");
    if (assembly->running && !table->run->attached)
        profile_warn(profile, "%s %s still running; %s figures end here.",
                     format_count(assembly->running).text,
                     plural(assembly->running, "process was", "processes were"),
                     plural(assembly->running, "its", "their"));
    warn_of_stolen_time(table->run, profile);

    int64_t total_ns = sane(table->run->family_cpu_ns);
    /* After its last word, whichever thread goes last unmaps the memory; that is no mystery. */
    const struct program_image *last = table->root ? last_image(table->root) : NULL;
    if (last && last->image.header->ending == ENDING_EXIT)
        total_ns = min64(total_ns, sane(last->image.header->family_cpu_ns));

    int64_t unexplained_ns = total_ns;
    for (size_t i = first_process; i < profile->processes.count; i++) {
        const struct breakdown *time = &profile->processes.items[i].time;
        for (int state = STATE_RUN; state <= STATE_GC; state++)
            unexplained_ns =
                max64(unexplained_ns - (state == STATE_LOCK ? 0 : breakdown_part(time, state)), 0);
    }

    if (unexplained_ns > max64(total_ns / UNEXPLAINED_SHARE, UNEXPLAINED_CPU_NS))
        profile_warn(profile, "%s of CPU time went to processes or threads too brief to be seen.",
                     format_duration(unexplained_ns).text);
}

static void describe_run(struct assembly *assembly)
{
    const struct process_table *table = assembly->table;
    const struct run_record *record = table->run;
    struct run *run = &assembly->profile->runs.items[assembly->run];
    const char *job = segment_text(&table->journal, record->job, NULL);
    run->cpus = record->cpus;
    run->rank = record->rank;
    run->ranks = record->ranks;
    run->job = job && *job ? profile_text(assembly->profile, job) : NULL;

    if (table->root) {
        struct death death = find_death(assembly, table->root);
        run->elapsed_ns = max64(death.at_ns - assembly->epoch_ns, 0);
        run->exit_code = death.exit_code;
        run->signal = death.signal;
        /* The latest, since it may have been about to exec when we attached. */
        if (record->attached && known(table->root->process))
            run->command = assembly->profile->processes.items[table->root->process].command;
    }

    if (record->ended_ns || !table->root) {
        int64_t end_ns = record->ended_ns ? record->ended_ns : record->polled_ns;
        run->elapsed_ns = max64(sane(end_ns) - assembly->epoch_ns, 0);
    }
}

void assemble_profile(struct assembly *assembly)
{
    struct process_table *table = assembly->table;
    struct profile *profile = assembly->profile;
    assembly->journal = &table->journal;
    assembly->now_ns = clock_now_ns();
    assembly->epoch_ns = sane(table->run->started.at_ns);
    assembly->run = (int64_t)profile->runs.count;
    if (!profile_add_run(profile, segment_text(&table->journal, table->run->command, NULL),
                         table->run->started_unix_ns))
        return;

    size_t first_process = profile->processes.count;
    if (table->root)
        add_life(assembly, table->root);
    FOR_EACH(life, &table->lives) {
        if (life != table->root && !is_witness(life))
            add_life(assembly, life);
    }

    describe_run(assembly);
    add_notices(assembly, first_process);
    profile_find_imbalance(profile);

    assembly_index_threads(assembly);
    for (journal_reader *const *read = assembly->readers->journal; *read; read++) {
        if (!profile->out_of_memory)
            (*read)(assembly);
    }

    map_free(&assembly->regions);
    map_free(&assembly->threads);
    free(assembly->earlier);
}
