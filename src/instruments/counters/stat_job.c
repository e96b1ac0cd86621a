#include "instruments/counters/stat_job.h"

#include "base/number.h"
#include "base/text.h"
#include "linux/task.h"
#include "session/session.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* How often tasks that are not our children are checked for their end. */
#define WATCH_PERIOD_NS (50 * NS_PER_MS)

/* One run. Instants are monotonic. */
struct count {
    struct stat_job *job;
    int64_t start_ns; /* When counting is to begin, or began; 0 before the first poll of a delay. */
    int64_t started_unix_ns;
    int64_t taken_ns; /* When the counts were last taken; 0 until counting has begun. */
    int64_t intervals;
    int64_t ended_ns;
    bool cut_short; /* We ended the command. */
};

/* Each event takes a descriptor on each CPU. A command gets the limit that we were given. */
static struct rlimit given_limit;

static void restore_limit(void *context)
{
    (void)context;
    setrlimit(RLIMIT_NOFILE, &given_limit);
}

bool stat_list_threads(struct stat_job *job)
{
    struct thread_ids *threads = &job->counting.threads;
    bool listed = true;
    threads->count = 0;
    FOR_EACH(id, &job->ids)
        listed &= job->ids_are_processes ? thread_ids_add_process(threads, *id)
                                         : thread_ids_add(threads, *id);
    return listed;
}

static void start_counting(struct count *count)
{
    count->started_unix_ns = clock_read_ns(CLOCK_REALTIME);
    counting_start(&count->job->counting);
    count->start_ns = count->taken_ns = clock_now_ns();
}

/* No signal ends us from here on, so the tenure thresholds are always put back. */
static int attach(void *context, struct session *session, struct error *error)
{
    struct count *count = context;
    struct stat_job *job = count->job;
    int64_t pid = session->target.pid;
    int result = job->runs_done ? 0 : stat_open_output(job, pid ? pid : getpid(), error);
    if (result < 0)
        return result;
    if (pid && job->runs_done + 1 == job->runs)
        launch_let_go_of_descriptors();

    bool follows_command = pid && !job->ids.count;
    if (!stat_list_threads(job) ||
        (follows_command && !thread_ids_add(&job->counting.threads, pid)))
        return FAIL(error, ENOMEM, "out of memory");
    result = counting_open(&job->counting, follows_command && !job->delay_ns, error);
    if (result == 0 && job->has_tenure)
        result = tenure_apply(&job->tenure, &job->counting.cpus, error);

    if (result == 0 && !job->delay_ns)
        start_counting(count);
    return result;
}

static bool have_all_ended(const struct stat_job *job)
{
    FOR_EACH(id, &job->ids) {
        struct task_status status;
        if (task_status(*id, &status) &&
            (job->ids_are_processes ? !task_has_ended(&status) : status.state != 'Z'))
            return false;
    }
    return job->ids.count;
}

static void stop_counting(struct count *count, int64_t ended_ns)
{
    if (count->ended_ns)
        return;
    count->ended_ns = max64(ended_ns, count->taken_ns);
    counting_stop(&count->job->counting);
}

static void cut_short(struct count *count, struct session *session)
{
    stop_counting(count, clock_now_ns());
    count->cut_short = session_launches(session);
    if (count->cut_short)
        kill(session->launch.pid, SIGTERM);
    else
        session_end(session);
}

/* Intervals keep to their grid, and those that have passed already are skipped. */
static int64_t next_interval_ns(const struct count *count)
{
    int64_t length_ns = count->job->interval_ns;
    return length_ns ? count->taken_ns + length_ns - (count->taken_ns - count->start_ns) % length_ns
                     : NEVER;
}

/* Returns when the next step is due. */
static int64_t take_step(struct count *count, struct session *session)
{
    struct stat_job *job = count->job;
    int64_t now_ns = clock_now_ns();
    if (!count->start_ns)
        count->start_ns = now_ns + job->delay_ns;
    if (now_ns < count->start_ns)
        return count->start_ns;
    if (!count->taken_ns)
        start_counting(count);

    int64_t deadline_ns = job->timeout_ns ? count->start_ns + job->timeout_ns : NEVER;
    bool interval_is_over = now_ns >= next_interval_ns(count);
    if (now_ns >= deadline_ns || (interval_is_over && ++count->intervals == job->interval_limit)) {
        cut_short(count, session);
        return NEVER;
    }

    if (interval_is_over) {
        counting_take(&job->counting, now_ns - count->taken_ns, NULL);
        stat_report_interval(job, now_ns - count->start_ns);
        count->taken_ns = now_ns;
    }
    return min64(next_interval_ns(count), deadline_ns);
}

static int64_t poll_counters(void *context, struct session *session)
{
    struct count *count = context;
    bool watches_tasks = count->job->ids.count && !session_launches(session);
    if (watches_tasks && have_all_ended(count->job))
        session_end(session);
    if (session->ended)
        stop_counting(count, session->ended_ns);
    if (count->ended_ns)
        return NEVER;

    return min64(take_step(count, session),
                 watches_tasks ? clock_now_ns() + WATCH_PERIOD_NS : NEVER);
}

static void note_run(const struct count *count, const struct launch *launch)
{
    struct stat_job *job = count->job;
    struct profile *profile = &job->profile;
    job->runs_done++;
    if (!profile->runs.count) {
        char *line = *job->command ? launch_command_line(job->command) : NULL;
        profile_add_run(profile, line ? line : job->subject, count->started_unix_ns);
        free(line);
    }

    FOR_EACH(run, &profile->runs) {
        run->elapsed_ns = count->ended_ns - count->start_ns;
        run->exit_code = *job->command ? launch->exit_code : UNKNOWN;
        run->signal = *job->command ? launch->signal : UNKNOWN;
    }

    if (!job->counting.whole_command)
        return;
    average_add(&job->user_ns, event_usage_figure(&launch->usage, SOURCE_USER_TIME));
    average_add(&job->system_ns, event_usage_figure(&launch->usage, SOURCE_SYSTEM_TIME));
}

static void collect(void *context, struct session *session)
{
    struct count *count = context;
    struct stat_job *job = count->job;
    if (count->taken_ns) {
        counting_take(&job->counting, count->ended_ns - count->taken_ns, &session->launch.usage);
    } else {
        profile_warn(&job->profile, "nothing was counted: it was over before the delay of -D");
        count->start_ns = count->ended_ns;
        count->started_unix_ns = clock_read_ns(CLOCK_REALTIME);
    }

    if (job->interval_ns)
        stat_report_interval(job, count->ended_ns - count->start_ns);
    note_run(count, &session->launch);
}

static void release(void *context)
{
    struct stat_job *job = ((struct count *)context)->job;
    struct error error;
    counting_close(&job->counting);
    if (job->has_tenure && tenure_restore(&job->tenure, &error) < 0)
        complain("the old tenure thresholds are not all restored: %s", error.message);
}

/* Sets the status to exit with. False if the run did not take place. */
static bool run_once(struct stat_job *job, int *status)
{
    struct count count = {job};
    struct instrument counters = {&count, .attach = attach, .poll = poll_counters,
                                  .collect = collect, .release = release};
    struct session session = {.launch = {.argv = job->command, .prepare_child = restore_limit},
                              .instruments = &counters,
                              .instrument_count = 1};
    const struct launch *launch = &session.launch;
    struct error error;
    if (session_loop(&session, &error) < 0) {
        complain("%s", error.message);
        *status = launch_exit_status(launch);
        return false;
    }

    job->interrupted = launch->told_to_end;
    *status = *job->command && !count.cut_short ? launch_exit_status(launch) : 0;
    sigset_t ending = launch_ending_signals();
    bool killed = *status && known(launch->signal);
    if (killed && sigismember(&ending, (int)launch->signal)) {
        job->interrupted = true;
    } else if (*status) {
        job->failed_runs++;
        job->last_failed_run = job->runs_done;
        job->failed_status = *status;
        if (killed)
            profile_warn(&job->profile, "the command was ended by signal %d (%s)",
                         (int)launch->signal, strsignal((int)launch->signal));
    }
    return true;
}

static bool wants_another_run(const struct stat_job *job)
{
    return !job->interrupted &&
           (job->runs ? job->runs_done < job->runs : !ferror(job->output.stream));
}

int stat_run(struct stat_job *job)
{
    getrlimit(RLIMIT_NOFILE, &given_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){given_limit.rlim_max, given_limit.rlim_max});
    int status;
    bool ran;
    while ((ran = run_once(job, &status)) && wants_another_run(job)) {
        if (!job->runs && !job->interval_ns)
            stat_report_run(job);
    }

    if (job->failed_runs && job->runs_done > 1) {
        profile_warn(
            &job->profile,
            "%s of %s runs failed, and %s counted all the same; run %s had the exit status %d",
            format_count(job->failed_runs).text, format_count(job->runs_done).text,
            plural(job->failed_runs, "was", "were"), format_count(job->last_failed_run).text,
            job->failed_status);
        status = status ? status : job->failed_status;
    }

    bool has_counts = job->runs ? job->runs_done > 0 : ran;
    struct error error;
    if (has_counts && stat_report(job, &error) < 0) {
        complain("%s", error.message);
        status = EXIT_OWN_FAILURE;
    }
    output_close(&job->output, &error);
    return status;
}

void stat_free(struct stat_job *job)
{
    counting_free(&job->counting);
    profile_free(&job->profile);
    ARRAY_FREE(&job->ids);
    free(job->subject);
}
