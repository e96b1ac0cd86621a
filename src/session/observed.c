#include "session/observed.h"

#include <string.h>

/* A thread's time after it was last seen, and a guess at how it went. */
struct tail {
    int64_t wall_ns;
    int64_t cpu_ns;
    int64_t ready_ns;
};

/* It goes on as in its last interval. One that vanished between two polls is given half of that. */
static struct tail guess_tail(const struct watched_thread *thread, int64_t end_ns)
{
    struct task_sample latest = sane_sample(&thread->latest);
    struct task_sample interval = sample_since(&thread->latest, &thread->previous);
    if (thread->gone_ns)
        end_ns = min64(end_ns, latest.at_ns + (sane(thread->gone_ns) - latest.at_ns) / 2);

    struct tail tail = {.wall_ns = thread->final ? 0 : max64(end_ns - latest.at_ns, 0)};
    int64_t awake_ns = known_or(interval.cpu_ns, 0) + known_or(interval.ready_ns, 0);
    double scale = (double)tail.wall_ns / (double)max64(max64(interval.at_ns, awake_ns), 1);
    tail.cpu_ns = (int64_t)(scale * (double)known_or(interval.cpu_ns, 0));
    tail.ready_ns = (int64_t)(scale * (double)known_or(interval.ready_ns, 0));
    return tail;
}

struct fit {
    double guess_share; /* Of the guessed CPU time, */
    double spare_share; /* and of the rest of each tail, that was spent on a CPU. */
    int64_t unexplained_ns;
};

/* Makes the guesses add up to the process's CPU time, which is exact. */
static struct fit fit_tails(const struct life *life, int64_t end_ns, int64_t cpu_ns)
{
    if (!known(cpu_ns))
        return (struct fit){1, 0, 0};
    double left_ns = (double)cpu_ns - (double)sane(life->watched->first_cpu_ns) -
                     (double)sane(life->watched->folded.cpu_ns);
    double guessed_ns = 0;
    double spare_ns = 0;
    FOR_EACH(thread, &life->watched_threads) {
        struct tail tail = guess_tail(*thread, end_ns);
        left_ns -= (double)(sane((*thread)->latest.cpu_ns) - sane((*thread)->first.cpu_ns));
        guessed_ns += (double)tail.cpu_ns;
        spare_ns += (double)(tail.wall_ns - tail.cpu_ns);
    }

    if (left_ns <= guessed_ns)
        return (struct fit){left_ns > 0 ? left_ns / guessed_ns : 0, 0, 0};
    if (left_ns - guessed_ns <= spare_ns)
        return (struct fit){1, (left_ns - guessed_ns) / spare_ns, 0};
    return (struct fit){1, 0, (int64_t)(left_ns - guessed_ns)};
}

int64_t observe_threads(const struct life *life, struct segment_frame *frame, int64_t since_ns,
                        int64_t cpu_ns)
{
    frame->observed_count = 0;
    frame->observed =
        life->watched ? calloc(life->watched_threads.count + 1, sizeof(*frame->observed)) : NULL;
    if (!frame->observed)
        return 0;

    struct fit fit = fit_tails(life, frame->end_ns, cpu_ns);
    FOR_EACH(each, &life->watched_threads) {
        const struct watched_thread *thread = *each;
        if (thread->tid != life->pid &&
            (thread->latest.at_ns < since_ns || thread->born_ns >= frame->end_ns))
            continue;
        struct observed_thread *observed = &frame->observed[frame->observed_count++];
        struct tail tail = guess_tail(thread, frame->end_ns);
        int64_t tail_cpu_ns = (int64_t)(fit.guess_share * (double)tail.cpu_ns +
                                        fit.spare_share * (double)(tail.wall_ns - tail.cpu_ns));
        observed->tid = thread->tid;
        observed->own_tid = thread->own_tid;
        observed->start_ns = max64(sane(thread->born_ns), frame->epoch_ns);
        memcpy(observed->name, thread->name, sizeof(thread->name));
        observed->sample = sane_sample(&thread->latest);
        observed->sample.at_ns = min64(observed->sample.at_ns + tail.wall_ns, frame->end_ns);
        if (known(observed->sample.cpu_ns))
            observed->sample.cpu_ns += tail_cpu_ns - sane(thread->first.cpu_ns);
        if (known(observed->sample.ready_ns))
            observed->sample.ready_ns +=
                min64(tail.ready_ns, tail.wall_ns - tail_cpu_ns) - sane(thread->first.ready_ns);
        observed->estimated = tail.wall_ns > NS_PER_MS;
    }
    return fit.unexplained_ns;
}
