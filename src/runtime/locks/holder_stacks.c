/*
 * The stacks of holders. An uncontended lock cannot afford one, so a waiter marks the holder's
 * entry now and then, and the holder takes it once it has let go. It is filed under the holder's
 * own lock and site, so no race can give it to another.
 *
 * The site's frames were read at the acquisition. Those beyond are read at the release, which is
 * sound if the call that is the site's last frame has not returned meanwhile. Its pc and sp must
 * still be on the stack, but they would be too if it had been made again, as where one function
 * both locks and unlocks. So a site's first hold is doubtful: its whole stack is hashed at both
 * ends, and only if they agree are later releases trusted. Any other site is watched once
 * a waiter has asked: each hold there takes its whole stack at the acquisition, and that is filed
 * if this very hold is waited for.
 */
#include "runtime/locks/state.h"
#include "runtime/ticks.h"

enum {
    HOLD_DOUBTFUL = 1,
    WATCHED_HOLDS = 20000,
};

void lock_want_release(struct held_lock *hold, uintptr_t address, int64_t now_ns)
{
    if (hold && LOAD(hold->address) == address && LOAD(hold->wanted_ns) <= HOLD_DOUBTFUL)
        STORE(hold->wanted_ns, now_ns);
}

void lock_want_stack(struct held_lock *hold, uintptr_t address, int64_t now_ns)
{
    if (locks.settings.stack_depth > 1)
        lock_want_release(hold, address, now_ns);
}

/* Returns a hash of the stack. */
static uint64_t describe(struct lock_key *key, const struct held_lock *hold, uintptr_t address,
                         const struct call_frame *outer)
{
    size_t inner = max64((int64_t)site_length(&hold->site) - 1, 0);
    key->address = address;
    key->family = 0;
    key->activity = ACTIVITY_HOLDER_STACK;
    key->holder = (struct lock_site){0};
    memcpy(key->holder.frames, hold->site.frames, (inner + 1) * sizeof(*key->frames));
    memcpy(key->frames, hold->site.frames, inner * sizeof(*key->frames));
    key->depth = inner + unwind(*outer, key->frames + inner, locks.settings.stack_depth);
    return hash_bytes(key->frames, key->depth * sizeof(*key->frames));
}

static void file_stack(const struct lock_key *key, int64_t waited_ns)
{
    if (local.busy || !lock_enter())
        return;

    struct lock_entry *entry = lock_entry_for(lock_thread_self(), key);
    if (entry)
        BUMP(entry->record->tallies[false].total_ns, waited_ns);
    runtime_leave();
}

void lock_study_site(struct held_lock *hold, uintptr_t address, const struct call_frame *outer,
                     bool doubtful)
{
    struct lock_thread *thread = lock_thread_self();
    hold->path = thread->acquisition_path = describe(&thread->acquisition, hold, address, outer);
    if (doubtful)
        STORE(hold->wanted_ns, HOLD_DOUBTFUL);

    if (thread->stack.watched_pc == hold->site.frames[0] &&
        ++thread->unasked_holds > WATCHED_HOLDS) {
        thread->stack.watched_pc = 0;
        thread->acquisition_path = 0;
    }
}

/* The fast paths leave an earlier hold's `path` in an entry, so ours is forgotten when it ends. */
static bool has_acquisition(const struct lock_thread *thread, const struct held_lock *hold)
{
    size_t site_bytes = site_length(&hold->site) * sizeof(*hold->site.frames);
    return thread->acquisition_path && thread->acquisition_path == hold->path &&
           thread->acquisition.address == hold->address &&
           memcmp(&thread->acquisition.holder, &hold->site, site_bytes) == 0;
}

struct release {
    const struct held_lock *hold;
    const struct call_frame *caller;
};

static NEVER_INLINE void study_release(void *context)
{
    const struct held_lock *hold = ((struct release *)context)->hold;
    const struct call_frame *caller = ((struct release *)context)->caller;
    struct lock_thread *thread = lock_thread_self();
    size_t length = site_length(&hold->site);
    struct call_frame outer = *caller;
    bool found = length && unwind_to(&outer, hold->site.frames[length - 1], hold->outer_sp);
    bool proven = found && describe(&thread->release, hold, hold->address, &outer) == hold->path;
    unwind_learn(hold->site.frames, length, *caller, proven);

    bool is_taken = has_acquisition(thread, hold);
    thread->acquisition_path = is_taken ? 0 : thread->acquisition_path;
    if (hold->wanted_ns == HOLD_DOUBTFUL || locks.settings.stack_depth <= 1)
        return;

    bool balanced = found && unwind_is_balanced(hold->site.frames, length);
    if (is_taken || balanced)
        file_stack(is_taken ? &thread->acquisition : &thread->release,
                   max64(time_sources.now_ns() - hold->wanted_ns, 1));
    if (!balanced) {
        if (thread->stack.watched_pc != hold->site.frames[0])
            thread->acquisition_path = 0;
        thread->stack.watched_pc = hold->site.frames[0];
        thread->unasked_holds = 0;
    }
}

void lock_study_release(const struct held_lock *hold, const struct call_frame *caller)
{
    with_stack_room(study_release, &(struct release){hold, caller});
}
