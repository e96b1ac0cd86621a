/* Waits for a CPU. The kernel gives their exact sum, but neither their stack nor their reason. */
#include "instruments/wall/sampler.h"

#include "linux/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

/* A thread that has run for less than this since a wait was queued on waking, not preempted. */
#define TIME_SLICE_NS (2 * NS_PER_MS)
/* Shorter waits are not worth the reading of further files. */
#define NOTABLE_WAIT_NS (300 * NS_PER_US)
#define QUOTA_SEARCH_GAP_NS (20 * NS_PER_MS)
#define SWITCHES_LAST_NS (20 * NS_PER_MS)

static struct doing queued_at(const struct polled_thread *thread, const struct doing *place,
                              bool throttled)
{
    if (place == &thread->running && place->cause != thread->noted.cause &&
        thread->ran_before.stack && thread->ran_before.cause == thread->noted.cause)
        place = &thread->ran_before;
    struct doing doing = {.actor = place->actor,
                          .stack = place->stack,
                          .region = place->region,
                          .state = STATE_READY};
    /* A thread that spins in MPI or at a barrier is there still when it has to give way. */
    doing_set_cause(&doing, throttled ? CAUSE_THROTTLED : thread->noted.cause,
                    thread->noted.object);
    return doing;
}

static bool has_just_woken(const struct polled_thread *thread)
{
    return thread->wait.doing.state != STATE_RUN &&
           (thread->waiting || thread->totals.cpu_ns - thread->cpu_at_wait_ns < TIME_SLICE_NS);
}

struct doing ready_doing(const struct polled_thread *thread)
{
    bool throttled = thread->throttled_lead_ns > 0;
    return queued_at(thread,
                     has_just_woken(thread) && !throttled ? &thread->wait.doing : &thread->running,
                     throttled);
}

/* A thread queues where it last waited if it left the CPU of its own accord, else where it ran. */
static int64_t woken_part(struct polled_thread *thread, int64_t ready_ns, int64_t now_ns)
{
    if (ready_ns < NOTABLE_WAIT_NS || thread->wait.doing.state == STATE_RUN)
        return has_just_woken(thread) ? ready_ns : 0;

    if (now_ns >= thread->switches_ns + SWITCHES_LAST_NS) {
        struct task_switches now = task_switches(thread->pid, thread->tid);
        int64_t yielded = max64(now.voluntary - thread->switches.voluntary, 0);
        int64_t all = yielded + max64(now.involuntary - thread->switches.involuntary, 0);
        thread->switches = now;
        thread->switches_ns = now_ns;
        thread->woken_share = all ? (double)yielded / (double)all : has_just_woken(thread);
    }
    return (int64_t)((double)ready_ns * thread->woken_share);
}

/* Processes of one cgroup share an entry, so that each rise of its total is seen by all. */
static struct quota *find_quota(struct wall_sampler *sampler, int64_t pid)
{
    struct stat status;
    int descriptor = cgroup_open_quota(pid);
    if (descriptor < 0)
        return NULL;
    fstat(descriptor, &status);
    FOR_EACH(quota, &sampler->quotas) {
        if ((*quota)->inode == status.st_ino) {
            close(descriptor);
            return *quota;
        }
    }

    struct quota *quota = malloc(sizeof(*quota));
    struct quota **place = quota ? ARRAY_PUSH(&sampler->quotas) : NULL;
    if (!place) {
        free(quota);
        close(descriptor);
        return NULL;
    }
    *quota = (struct quota){status.st_ino, descriptor, cgroup_throttled_ns(descriptor)};
    return *place = quota;
}

/* A cgroup books its throttled time as that ends, just before its threads get a CPU again. */
static int64_t throttled_part(struct wall_sampler *sampler, struct polled_thread *thread,
                              int64_t ready_ns)
{
    struct polled_thread *main = thread->main;
    if (ready_ns < NOTABLE_WAIT_NS)
        return 0;
    /* A launcher may move it to a cgroup some time after its start. */
    if (!main->quota && sampler->now_ns >= main->quota_search_ns) {
        main->quota = find_quota(sampler, main->pid);
        main->quota_search_ns =
            sampler->now_ns + (sampler->now_ns - main->born_ns) / 2 + QUOTA_SEARCH_GAP_NS;
    }

    struct quota *quota = main->quota;
    if (quota && quota->read_ns != sampler->now_ns) {
        int64_t total_ns = cgroup_throttled_ns(quota->descriptor);
        if (known(quota->throttled_ns) && total_ns > quota->throttled_ns) {
            quota->rise_ns = total_ns - quota->throttled_ns;
            quota->rose_ns = sampler->now_ns;
        }
        quota->throttled_ns = total_ns;
        quota->read_ns = sampler->now_ns;
    }
    return quota && quota->rose_ns > thread->polled_ns - ready_ns ? min64(ready_ns, quota->rise_ns)
                                                                  : 0;
}

static void book(struct wall_sampler *sampler, struct doing doing, int64_t ns)
{
    struct tallies *tallies = &sampler->tallies;
    if (ns)
        tallies_add(tallies, tallies_find(tallies, &doing, sampler->now_ns), 1, ns,
                    sampler->now_ns);
}

void book_ready(struct wall_sampler *sampler, struct polled_thread *thread, int64_t ready_ns)
{
    int64_t throttled_ns = throttled_part(sampler, thread, ready_ns);
    int64_t queued_ns = ready_ns - throttled_ns;
    int64_t woken_ns = woken_part(thread, queued_ns, sampler->now_ns);
    book(sampler, queued_at(thread, &thread->running, true), throttled_ns);
    book(sampler, queued_at(thread, &thread->running, false), queued_ns - woken_ns);
    /* The ledger counts the time from a lock's release to its new holder's turn as `lock`. */
    if (thread->wait.doing.state != STATE_LOCK || thread->wait.doing.flags & DOING_BOOKED_AS_SLEEP)
        book(sampler, queued_at(thread, &thread->wait.doing, false), woken_ns);

    /* The timeline shows it as whichever has had more of late. */
    thread->throttled_lead_ns = thread->throttled_lead_ns * 7 / 8 + throttled_ns - queued_ns;
    thread->unplaced_ready_ns = clamp64(thread->unplaced_ready_ns + ready_ns, -NS_PER_S, NS_PER_S);
}
