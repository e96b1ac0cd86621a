/* Waits for a CPU. The kernel gives their exact sum, but neither their stack nor their reason. */
#include "instruments/wall/sampler.h"

#include "linux/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

/* A thread that has run for less than this since a wait was queued on waking, not preempted. */
#define TIME_SLICE_NS (2 * NS_PER_MS)
#define SHORTEST_THROTTLING_NS NS_PER_MS

struct doing ready_doing(const struct polled_thread *thread)
{
    const struct doing *wait = &thread->wait.doing;
    bool woken =
        wait->state != STATE_RUN &&
        (thread->waiting || thread->totals.cpu_ns - thread->cpu_at_wait_ns < TIME_SLICE_NS);
    const struct doing *place = woken && !thread->throttled ? wait : &thread->running;
    return (struct doing){.actor = thread->actor,
                          .stack = place->stack,
                          .region = place->region,
                          .state = STATE_READY,
                          .cause = thread->throttled ? CAUSE_THROTTLED : CAUSE_NONE};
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
    if (ready_ns < SHORTEST_THROTTLING_NS)
        return 0;
    if (!main->searched_for_quota)
        main->quota = find_quota(sampler, main->pid);
    main->searched_for_quota = true;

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

void book_ready(struct wall_sampler *sampler, struct polled_thread *thread, int64_t ready_ns)
{
    int64_t throttled_ns = throttled_part(sampler, thread, ready_ns);
    const int64_t parts_ns[] = {ready_ns - throttled_ns, throttled_ns};
    for (size_t throttled = 0; throttled < COUNT_OF(parts_ns); throttled++) {
        thread->throttled = throttled;
        struct doing doing = ready_doing(thread);
        if (parts_ns[throttled])
            tallies_add(&sampler->tallies, tallies_find(&sampler->tallies, &doing, sampler->now_ns),
                        1, parts_ns[throttled], sampler->now_ns);
    }

    /* The timeline shows it as whichever has had more of late. */
    thread->throttled_lead_ns = thread->throttled_lead_ns * 7 / 8 + parts_ns[1] - parts_ns[0];
    thread->throttled = thread->throttled_lead_ns > 0;
    thread->unplaced_ready_ns = clamp64(thread->unplaced_ready_ns + ready_ns, -NS_PER_S, NS_PER_S);
}
