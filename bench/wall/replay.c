/*
 * A made-up run of 200 threads that hand work to each other, each in one of 500 functions.
 *
 *   analyse SPANS   prints the seconds that the analysis of so many takes
 *   record POLLS    tallies so many polls as the sampler does, analyses them, and prints the peak
 * MB
 */
#include "instruments/wall/tallies.h"
#include "support/history.h"

#include <stdio.h>
#include <string.h>

enum {
    THREADS = 200,
    FUNCTIONS = 500,
    WAITS = 100, /* Of those functions. */
};

#define POLL_NS (10 * NS_PER_MS)

static struct span make_span(int64_t poll, uint32_t actor)
{
    uint32_t function = (uint32_t)(random() % FUNCTIONS);
    bool waits = function < WAITS;
    return (struct span){poll * POLL_NS, actor, actor * FUNCTIONS + function,
                         waits ? (uint32_t)(random() % THREADS) : NOBODY,
                         waits ? LINK_RELEASER : LINK_NONE};
}

static void record(struct history *history, int64_t polls)
{
    static struct segment_writer journal;
    static struct sampling_record sampling;
    static struct tallies tallies = {&journal, &sampling};
    if (segment_create(&journal, NULL) < 0)
        abort();
    for (uint32_t actor = 0; actor < THREADS; actor++)
        tallies_add_actor(&tallies, 1, actor + 1);

    for (int64_t poll = 0; poll < polls; poll++) {
        for (uint32_t actor = 0; actor < THREADS; actor++) {
            struct span span = make_span(poll, actor);
            struct doing doing = {.actor = actor, .stack = span.activity};
            tallies_add(&tallies, tallies_find(&tallies, &doing, span.start_ns), 1, POLL_NS,
                        span.start_ns);
            tallies_note(&tallies, span);
        }
    }
    /* The session reads a copy of its journal. */
    static void *copy;
    segment_copy_out(&journal, copy = malloc(journal.used), journal.used);
    FOR_EACH(span, &tallies.spans)
        *ARRAY_PUSH(&history->spans) = *span;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    bool records = strcmp(argv[1], "record") == 0;
    int64_t polls = strtol(argv[2], NULL, 10) / (records ? 1 : THREADS);
    struct profile profile = {0};
    struct history history;
    history_begin(&history, &profile, THREADS, polls * POLL_NS);
    for (uint32_t i = 0; i < THREADS * FUNCTIONS; i++)
        history_activity(&history, i / FUNCTIONS,
                         i % FUNCTIONS < WAITS ? CAUSE_CONDITION : CAUSE_NONE,
                         profile_format(&profile, "function_%u", i % FUNCTIONS), POLL_NS);

    if (records)
        record(&history, polls);
    for (int64_t i = 0; !records && i < polls * THREADS; i++)
        *ARRAY_PUSH(&history.spans) = make_span(i / THREADS, i % THREADS);

    int64_t began_ns = clock_now_ns();
    history_conclude(&history);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f\n",
           records ? (double)usage.ru_maxrss / 1024 : (double)(clock_now_ns() - began_ns) / 1e9);
    return !profile.bottlenecks.count;
}
