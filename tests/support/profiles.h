/* Profiles with chosen figures, in milliseconds. Each record joins the last of its owner's kind. */
#pragma once

#include "model/profile.h"
#include "support/unit.h"

#include <string.h>

#define MS(ms) ((int64_t)(ms)*NS_PER_MS)

/* As in TIME([STATE_RUN] = 10, [STATE_SLEEP] = 5). */
#define TIME(...) time_of((int64_t[STATE_COUNT]){__VA_ARGS__})
#define RUNNING(ms) TIME([STATE_RUN] = (ms))
#define ASLEEP(ms) TIME([STATE_SLEEP] = (ms))

static inline struct breakdown time_of(const int64_t *ms)
{
    struct breakdown time = {0};
    for (int state = 0; state < STATE_COUNT; state++)
        time.wall_ns += time.state_ns[state] = MS(ms[state]);
    return time;
}

/* The stack of `count` frames, innermost first. */
static inline int64_t profile_stack_of(struct profile *profile, const struct frame *frames,
                                       size_t count)
{
    int64_t stack = UNKNOWN;
    while (count-- > 0)
        stack = profile_stack(profile, profile_frame(profile, &frames[count]), stack);
    return stack;
}

static inline void add_thread(struct profile *profile, const char *name, struct breakdown time)
{
    struct thread *thread = PROFILE_ADD(profile, threads);
    require(thread);
    thread->process = (int64_t)profile->processes.count - 1;
    thread->tid = 99 + (int64_t)profile->threads.count;
    thread->name = profile_text(profile, name);
    thread->count = 1;
    thread->time = time;
}

/* A run on two CPUs, its process "app", and its main thread, which lives as long as the run. */
static inline void add_run(struct profile *profile, int64_t rank, struct breakdown time)
{
    struct run *run = profile_add_run(profile, "app", 0);
    struct process *process = PROFILE_ADD(profile, processes);
    require(run && process);
    run->rank = process->rank = rank;
    run->elapsed_ns = process->elapsed_ns = time.wall_ns;
    run->cpus = 2;
    process->run = (int64_t)profile->runs.count - 1;
    process->pid = 100 + (int64_t)profile->threads.count;
    process->name = profile_text(profile, "app");
    add_thread(profile, "app", time);
}

static inline int64_t add_region(struct profile *profile, int64_t parent, const char *name,
                                 struct breakdown time)
{
    struct region *region = PROFILE_ADD(profile, regions);
    require(region);
    region->thread = (int64_t)profile->threads.count - 1;
    region->parent = parent;
    region->name = profile_text(profile, name);
    region->calls = time.wall_ns > 0;
    region->recursive_calls = region->open = 0;
    region->time = time;
    if (region->calls) {
        region->min_ns = region->mean_ns = region->max_ns = time.wall_ns;
        require(histogram_add(&region->histogram, &profile->pool, time.wall_ns, 1));
    }
    return (int64_t)profile->regions.count - 1;
}

static inline struct lock *add_lock(struct profile *profile, enum lock_event event,
                                    const char *name, const char *caller, int64_t ms)
{
    struct lock *lock = PROFILE_ADD(profile, locks);
    require(lock);
    lock->process = (int64_t)profile->processes.count - 1;
    lock->space = profile_text(profile, SPACE_USER);
    lock->event = profile_text(profile, lock_event_types[event].name);
    lock->lock = profile_text(profile, name);
    lock->caller = profile_text(profile, caller);
    lock->count = 10;
    lock->total_ns = MS(ms);
    return lock;
}

/* In `function` of the program, which has called `call` of libc unless that is NULL. */
static inline struct bottleneck *add_bottleneck(struct profile *profile, enum state state,
                                                const char *function, const char *call, int64_t ms)
{
    struct frame own = {function, "/bin/app", .offset = UNKNOWN};
    struct frame called = {call, "/lib/libc.so.6", .offset = UNKNOWN};
    int64_t stack = profile_stack(profile, profile_frame(profile, &own), UNKNOWN);
    struct bottleneck *bottleneck = PROFILE_ADD(profile, bottlenecks);
    require(bottleneck);
    bottleneck->process = (int64_t)profile->processes.count - 1;
    bottleneck->thread = (int64_t)profile->threads.count - 1;
    bottleneck->state = profile_text(profile, state_styles[state].name);
    bottleneck->stack =
        call ? profile_stack(profile, profile_frame(profile, &called), stack) : stack;
    bottleneck->ns = MS(ms);
    return bottleneck;
}

static inline struct wall_sample *add_wall_sample(struct profile *profile, enum state state,
                                                  enum cause cause, int64_t region, int64_t ms)
{
    struct wall_sample *sample = PROFILE_ADD(profile, wall_samples);
    require(sample);
    sample->process = (int64_t)profile->processes.count - 1;
    sample->thread = (int64_t)profile->threads.count - 1;
    sample->state = profile_text(profile, state_styles[state].name);
    sample->cause = profile_text(profile, cause_types[cause].name);
    sample->region = region;
    sample->wall_ns = MS(ms);
    return sample;
}

static inline struct collection *add_collection(struct profile *profile, const char *cause,
                                                int64_t start_ms, int64_t pause_ms)
{
    struct collection *collection = PROFILE_ADD(profile, collections);
    require(collection);
    collection->process = (int64_t)profile->processes.count - 1;
    collection->cause = profile_text(profile, cause);
    collection->start_ns = MS(start_ms);
    collection->pauses = 1;
    collection->pause_ns = MS(pause_ms);
    return collection;
}
