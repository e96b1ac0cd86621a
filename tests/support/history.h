/* Makes up histories for the wall-clock analysis: one process, whose actors are its threads. */
#pragma once

#include "analysis/wall/history.h"

static inline void history_begin(struct history *history, struct profile *profile, size_t threads,
                                 int64_t end_ns)
{
    *history = (struct history){profile, 0, end_ns};
    profile_add_run(profile, "program", 0)->elapsed_ns = end_ns;
    struct process *process = PROFILE_ADD(profile, processes);
    process->run = process->start_ns = 0;
    process->elapsed_ns = end_ns;
    process->name = profile_text(profile, "program");
    process->end = profile_text(profile, END_EXIT);

    for (size_t i = 0; i < threads; i++) {
        struct thread *thread = PROFILE_ADD(profile, threads);
        thread->process = thread->start_ns = 0;
        thread->tid = (int64_t)i + 1;
        thread->count = 1;
        thread->name = profile_format(profile, "thread %zu", i);
        thread->time.wall_ns = thread->time.state_ns[STATE_SLEEP] = end_ns;
        thread->time.state_ns[STATE_RUN] = 0;
        *ARRAY_PUSH(&history->actors) = (struct actor){(int64_t)i, 0, NOBODY, .polled_ns = end_ns};
    }
}

/* A thread's activity in `function`, which main calls. It runs if there is no cause. */
static inline uint32_t history_activity(struct history *history, uint32_t actor, enum cause cause,
                                        const char *function, int64_t ns)
{
    struct profile *profile = history->profile;
    int64_t stack = UNKNOWN;
    for (int i = 0; i < 2; i++) {
        struct frame frame = {i ? function : "main", "/program", NULL, UNKNOWN, UNKNOWN,
                              FRAME_NATIVE};
        stack = profile_stack(profile, profile_frame(profile, &frame), stack);
    }

    enum state state = cause ? STATE_SLEEP : STATE_RUN;
    int64_t *ledger_ns = profile->threads.items[actor].time.state_ns;
    ledger_ns[STATE_RUN] += cause ? 0 : ns;
    ledger_ns[STATE_SLEEP] -= cause ? 0 : ns;
    *ARRAY_PUSH(&history->activities) = (struct activity){
        .sample = {0, actor, actor + 1, profile_text(profile, state_styles[state].name),
                   profile_text(profile, cause_types[cause].name), NULL, stack, UNKNOWN, .count = 1,
                   .wall_ns = ns},
        .actor = actor,
        .state = state,
        .cause = cause,
    };
    return (uint32_t)history->activities.count - 1;
}

static inline void history_span(struct history *history, int64_t start_ns, uint32_t activity,
                                uint32_t releaser)
{
    *ARRAY_PUSH(&history->spans) =
        (struct span){start_ns, history->activities.items[activity].actor, activity, releaser,
                      releaser == NOBODY ? LINK_NONE : LINK_RELEASER};
}
