/*
 * The stacks of holders. An uncontended lock cannot afford one, so a waiter marks the holder's
 * entry now and then, and the holder takes it once it has let go. It is filed under the holder's
 * own lock and site, so no race can give it to another.
 *
 * The site's frames were read at the acquisition. Those beyond are read at the release, which is
 * sound if the call that is the site's last frame has not returned meanwhile. Its pc and sp must
 * still be on the stack, but they would be too if it had been made again, as where one function
 * both locks and unlocks. So a site's first hold is doubtful: its whole stack is hashed at both
 * ends, and only if they agree are later releases trusted. Any other site owes its stack, and pays
 * just before it next takes that lock from the same depth.
 */
#include "runtime/locks/state.h"
#include "runtime/ticks.h"

enum {
    HOLD_DOUBTFUL = 1,
    OWED_TRIES = 100000,
};

void lock_want_stack(struct held_lock *hold, uintptr_t address, int64_t now_ns)
{
    if (hold && locks.settings.stack_depth > 1 && LOAD(hold->address) == address &&
        LOAD(hold->wanted_ns) <= HOLD_DOUBTFUL)
        STORE(hold->wanted_ns, now_ns);
}

/* Returns a hash of the stack. */
static uint64_t describe(struct lock_key *key, const struct held_lock *hold, uintptr_t address,
                         const struct call_frame *outer)
{
    size_t inner = max64((int64_t)site_length(&hold->site) - 1, 0);
    *key = (struct lock_key){address, .activity = ACTIVITY_HOLDER_STACK};
    memcpy(key->holder.frames, hold->site.frames, (inner + 1) * sizeof(*key->frames));
    memcpy(key->frames, hold->site.frames, inner * sizeof(*key->frames));
    key->depth = inner + unwind(*outer, key->frames + inner, locks.settings.stack_depth);
    return hash_bytes(key->frames, key->depth * sizeof(*key->frames));
}

static void record(const struct lock_key *key, int64_t waited_ns)
{
    if (local.busy || !lock_enter())
        return;
    struct lock_entry *entry = lock_entry_for(lock_thread_self(), key);
    if (entry)
        BUMP(entry->record->tallies[false].total_ns, waited_ns);
    runtime_leave();
}

static bool is_owed(const struct held_lock *owed, const struct held_lock *hold, uintptr_t address)
{
    size_t length = site_length(&hold->site);
    return owed->address == address && owed->outer_sp == hold->outer_sp &&
           memcmp(&owed->site, &hold->site, length * sizeof(*hold->site.frames)) == 0;
}

void lock_study_site(struct held_lock *hold, uintptr_t address, const struct call_frame *outer,
                     bool doubtful)
{
    struct lock_thread *thread = lock_thread_self();
    bool watched = thread->stack.watched_pc == hold->site.frames[0];
    bool pays = watched && is_owed(&thread->owed, hold, address);
    if (pays || (watched && ++thread->owed_tries == OWED_TRIES))
        thread->stack.watched_pc = 0;
    if (!pays && !doubtful)
        return;
    struct lock_key key;
    hold->path = describe(&key, hold, address, outer);
    if (doubtful)
        STORE(hold->wanted_ns, HOLD_DOUBTFUL);
    if (pays)
        record(&key, thread->owed_ns);
}

static void owe(const struct held_lock *hold, int64_t waited_ns)
{
    struct lock_thread *thread = lock_thread_self();
    thread->owed = *hold;
    thread->owed_ns = waited_ns;
    thread->owed_tries = 0;
    thread->stack.watched_pc = hold->site.frames[0];
}

void lock_study_release(const struct held_lock *hold, const struct call_frame *caller)
{
    size_t length = site_length(&hold->site);
    struct call_frame outer = *caller;
    struct lock_key key;
    bool found = length && unwind_to(&outer, hold->site.frames[length - 1], hold->outer_sp);
    bool proven = found && describe(&key, hold, hold->address, &outer) == hold->path;
    unwind_learn(hold->site.frames, length, *caller, proven);
    if (hold->wanted_ns == HOLD_DOUBTFUL)
        return;
    int64_t waited_ns = max64(time_sources.now_ns() - hold->wanted_ns, 1);
    if (found && unwind_is_balanced(hold->site.frames, length))
        record(&key, waited_ns);
    else
        owe(hold, waited_ns);
}
