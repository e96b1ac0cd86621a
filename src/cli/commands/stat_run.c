#include "base/clock.h"
#include "cli/commands/stat.h"
#include "linux/task.h"
#include "session/launch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* How often tasks that are not our children are checked for their end. */
#define WATCH_PERIOD_NS (50 * NS_PER_MS)

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

/* Each event takes a descriptor on each CPU. A command gets the limit that we were given. */
static struct rlimit given_limit;

static void restore_limit(void *context)
{
    (void)context;
    setrlimit(RLIMIT_NOFILE, &given_limit);
}

static sigset_t ending_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaddset(&set, ending_signals[i]);
    return set;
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

static int open_counters(struct stat_job *job, const struct launch *launch, struct error *error)
{
    bool follows_command = !job->ids.count && *job->command;
    if (!stat_list_threads(job) ||
        (follows_command && !thread_ids_add(&job->counting.threads, launch->pid)))
        return FAIL(error, ENOMEM, "out of memory");
    return counting_open(&job->counting, follows_command && !job->delay_ns, error);
}

static bool have_all_ended(const struct stat_job *job)
{
    FOR_EACH(id, &job->ids) {
        struct task_status status;
        /* A process lives on while threads outlast its first. */
        if (task_status(*id, &status) &&
            (status.state != 'Z' || (job->ids_are_processes && status.threads > 1)))
            return false;
    }
    return job->ids.count;
}

/* Waits until the monotonic instant `until_ns`, or less. True if counting is over. */
static bool wait_for_end(struct stat_job *job, struct launch *launch, int64_t until_ns)
{
    int64_t rest_ns = max64(until_ns - clock_now_ns(), 0);
    if (*job->command)
        return launch_wait(launch, until_ns == INT64_MAX ? -1 : rest_ns);
    rest_ns = min64(rest_ns, job->ids.count ? WATCH_PERIOD_NS : INT32_MAX * NS_PER_S);
    sigset_t ending = ending_set();
    return sigtimedwait(&ending, NULL, &(struct timespec){rest_ns / NS_PER_S, rest_ns % NS_PER_S}) >
               0 ||
           have_all_ended(job);
}

/* Returns when counting ended, and sets `taken_ns` to when the counts were last taken. */
static int64_t follow(struct stat_job *job, struct launch *launch, int64_t *taken_ns)
{
    int64_t started_ns = *taken_ns;
    int64_t deadline_ns = job->timeout_ns ? started_ns + job->timeout_ns : INT64_MAX;
    int64_t next_ns = job->interval_ns ? started_ns + job->interval_ns : INT64_MAX;
    for (int64_t intervals = 1; !wait_for_end(job, launch, min64(next_ns, deadline_ns));) {
        int64_t now_ns = clock_now_ns();
        if (now_ns >= deadline_ns || (now_ns >= next_ns && intervals == job->interval_limit))
            break;
        if (now_ns < next_ns)
            continue;
        counting_take(&job->counting, now_ns - *taken_ns, NULL);
        stat_report_interval(job, now_ns - started_ns);
        *taken_ns = now_ns;
        intervals++;
        /* Intervals keep to their grid, and those that have passed already are skipped. */
        next_ns = now_ns + job->interval_ns - (now_ns - started_ns) % job->interval_ns;
    }
    return launch->ended ? max64(launch->ended_ns, *taken_ns) : clock_now_ns();
}

static void note_run(struct stat_job *job, const struct launch *launch, int64_t started_unix_ns,
                     int64_t elapsed_ns)
{
    struct profile *profile = &job->profile;
    job->runs_done++;
    if (!profile->runs.count) {
        char *line = *job->command ? launch_command_line(job->command) : NULL;
        profile_add_run(profile, line ? line : job->subject, started_unix_ns);
        free(line);
    }
    FOR_EACH(run, &profile->runs) {
        run->elapsed_ns = elapsed_ns;
        run->exit_code = *job->command ? launch->exit_code : UNKNOWN;
        run->signal = *job->command ? launch->signal : UNKNOWN;
    }
    if (!job->counting.whole_command)
        return;
    average_add(&job->user_ns, event_usage_figure(&launch->usage, SOURCE_USER_TIME));
    average_add(&job->system_ns, event_usage_figure(&launch->usage, SOURCE_SYSTEM_TIME));
}

/* False if counting is over before it began. */
static bool sit_out_delay(struct stat_job *job, struct launch *launch)
{
    for (int64_t until_ns = clock_now_ns() + job->delay_ns; clock_now_ns() < until_ns;) {
        if (wait_for_end(job, launch, until_ns))
            return false;
    }
    return true;
}

/* The command may have caught the signal. One that we were started to ignore does not count. */
static bool was_told_to_end(const struct launch *launch)
{
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction action;
        if (sigismember(&launch->received, ending_signals[i]) &&
            sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

/* Counts from start to end, and gives the status to exit with; or a negative errno. */
static int count(struct stat_job *job, struct launch *launch, struct error *error)
{
    int result = *job->command && job->delay_ns ? launch_release(launch, error) : 0;
    if (result < 0)
        return result;
    bool begins = sit_out_delay(job, launch);
    if (!begins)
        profile_warn(&job->profile, "nothing was counted: it was over before the delay of -D");
    int64_t started_unix_ns = clock_read_ns(CLOCK_REALTIME);
    if (begins)
        counting_start(&job->counting);
    int64_t started_ns = clock_now_ns();
    result = *job->command && !job->delay_ns ? launch_release(launch, error) : 0;
    if (result < 0)
        return result;
    int64_t taken_ns = started_ns;
    int64_t ended_ns = begins ? follow(job, launch, &taken_ns) : started_ns;
    counting_stop(&job->counting);
    bool cut_short = *job->command && !launch->ended;
    if (cut_short)
        kill(launch->pid, SIGTERM);
    while (*job->command && !launch_wait(launch, -1))
        continue;
    launch_end(launch);
    if (begins)
        counting_take(&job->counting, ended_ns - taken_ns, &launch->usage);
    if (job->interval_ns)
        stat_report_interval(job, ended_ns - started_ns);
    note_run(job, launch, started_unix_ns, ended_ns - started_ns);
    if (!*job->command || cut_short)
        return 0;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        job->interrupted |= launch->signal == ending_signals[i];
    if (known(launch->signal) && !job->interrupted)
        profile_warn(&job->profile, "the command was ended by signal %d (%s)", (int)launch->signal,
                     strsignal((int)launch->signal));
    return launch_exit_status(launch);
}

/* From the first step on no signal ends us, so the tenure thresholds are always put back. */
static int prepare(struct stat_job *job, struct launch *launch, struct error *error)
{
    sigset_t ending = ending_set();
    int result =
        *job->command ? launch_begin(launch, error) : sigprocmask(SIG_BLOCK, &ending, NULL);
    if (result == 0 && !job->runs_done)
        result = stat_open_output(job, *job->command ? launch->pid : getpid(), error);
    if (result == 0 && *job->command && job->runs_done + 1 == job->runs)
        launch_let_go_of_descriptors();
    if (result == 0)
        result = open_counters(job, launch, error);
    if (result == 0 && job->has_tenure)
        result = tenure_apply(&job->tenure, &job->counting.cpus, error);
    return result;
}

/* Sets the status to exit with. False if the run did not take place. */
static bool run_once(struct stat_job *job, int *status)
{
    struct launch launch = {.argv = job->command, .prepare_child = restore_limit};
    struct error error;
    int result = prepare(job, &launch, &error);
    if (result == 0)
        result = count(job, &launch, &error);
    launch_end(&launch);
    job->interrupted |= was_told_to_end(&launch);
    counting_close(&job->counting);
    if (result < 0)
        complain("%s", error.message);
    if (job->has_tenure && tenure_restore(&job->tenure, &error) < 0)
        complain("the old tenure thresholds are not all restored: %s", error.message);
    *status = result < 0 ? launch_exit_status(&launch) : result;
    return result >= 0;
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
    bool has_counts = job->runs ? job->runs_done > 0 : ran;
    struct error error;
    if (has_counts && stat_report(job, &error) < 0) {
        complain("%s", error.message);
        status = EXIT_OWN_FAILURE;
    }
    output_close(&job->output, &error);
    return status;
}
