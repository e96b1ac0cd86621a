#include "runtime/queueing.h"

#include "base/clock.h"
#include "runtime/runtime.h"

#include <sys/resource.h>

/* Too short for much of it to be anything but a wait for a CPU, such as time that a host took. */
#define BRIEF_ABSENCE_NS NS_PER_MS

static __thread struct {
    bool is_known;
    int64_t ready_ns;
    int64_t switches;
} latest __attribute__((tls_model("initial-exec")));

/* A sandbox that has no such figure does not count switches either. */
static bool kernel_keeps_count;

struct switch_counts queueing_switches(void)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) != 0)
        return (struct switch_counts){UNKNOWN, UNKNOWN};
    return (struct switch_counts){usage.ru_nvcsw, usage.ru_nvcsw + usage.ru_nivcsw};
}

void queueing_note(int64_t ready_ns, struct switch_counts before)
{
    latest.is_known = known(ready_ns) && known(before.all);
    latest.ready_ns = ready_ns;
    latest.switches = before.all;
    if (latest.is_known && !LOAD(kernel_keeps_count))
        STORE(kernel_keeps_count, true);

    /* The helper's end woke us, and we have queued since. */
    if (latest.is_known && local.helper_ended_ns) {
        latest.switches = queueing_switches().all;
        latest.ready_ns += clock_now_ns() - local.helper_ended_ns;
    }
}

static int64_t ready_ns_at(struct switch_counts counts)
{
    if (latest.is_known && counts.all == latest.switches)
        return latest.ready_ns;
    int64_t ready_ns = task_own_ready_ns();
    queueing_note(ready_ns, counts);
    return ready_ns;
}

int64_t queueing_ready_ns(void)
{
    return ready_ns_at(queueing_switches());
}

static struct task_sample sample_with(int64_t ready_ns)
{
    struct task_sample sample = {clock_now_ns(), UNKNOWN, ready_ns};
    sample.cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return sample;
}

struct task_sample queueing_sample(int64_t born_ns)
{
    struct switch_counts counts = queueing_switches();
    if (known(born_ns) && counts.sleeps == 0 && LOAD(kernel_keeps_count)) {
        struct task_sample sample = sample_with(UNKNOWN);
        sample.ready_ns = max64(sample.at_ns - born_ns - sample.cpu_ns, 0);
        if (known(sample.cpu_ns) && sample.ready_ns < BRIEF_ABSENCE_NS)
            return sample;
    }
    return sample_with(ready_ns_at(counts));
}

void queueing_forget(void)
{
    latest.is_known = false;
}
