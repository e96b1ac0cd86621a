/* Waits for locks that only sampling found become rows of `locks`: with a time, but no count. */
#include "analysis/wall/history.h"
#include "analysis/wall/lock_functions.h"

#include "base/hash.h"
#include "model/records/call_site.h"

#include <string.h>

/* The process ran without the lock agent by choice, as against one that could not be entered. */
static bool is_unwanted(const struct profile *profile, const struct process *process)
{
    FOR_EACH(watch, &profile->lock_watches) {
        if (watch->space && strcmp(watch->space, SPACE_USER) == 0)
            return false;
    }
    return process->entered == true;
}

static void add_wait(struct profile *profile, struct map *rows, const struct wall_sample *sample)
{
    /* A runtime's own lock has a cause. */
    const char *access = NULL;
    if (!stack_is_in_lock(profile, sample->stack, &access) && !sample->cause)
        return;
    const char *name = sample->object ? sample->object : sample->cause;
    int64_t stack = stack_outside_lock(profile, sample->stack);
    int64_t *index = map_at(rows, hash_pair(sample->process, sample->region),
                            hash_pair(hash_pair((uintptr_t)name, (uintptr_t)access), stack));
    if (!index || (!known(*index) && !PROFILE_ADD(profile, locks))) {
        profile->out_of_memory = true;
        return;
    }

    *index = known_or(*index, (int64_t)profile->locks.count - 1);
    struct lock *lock = &profile->locks.items[*index];
    enum lock_event event = access ? EVENT_RW_BLOCK : EVENT_ADAPTIVE_BLOCK;
    lock->process = sample->process;
    lock->space = profile_text(profile, SPACE_USER);
    lock->event = profile_text(profile, lock_event_types[event].name);
    lock->access = profile_text(profile, access);
    lock->lock = name;
    lock->caller = call_site_text(&profile->pool, stack_frame(profile, stack));
    lock->stack = stack;
    lock->region = sample->region;
    lock->total_ns = lock->block_ns = add_known(lock->total_ns, sample->wall_ns);
    lock->estimated = profile_text(profile, "total_ns\nblock_ns");
}

void history_add_lock_rows(struct history *history)
{
    struct profile *profile = history->profile;
    struct map rows = {0};
    FOR_EACH(sample, &profile->wall_samples) {
        const struct process *process = &profile->processes.items[sample->process];
        if (sample->estimated && strstr(sample->estimated, "state") &&
            process->run == history->run && !is_unwanted(profile, process))
            add_wait(profile, &rows, sample);
    }
    map_free(&rows);
}
