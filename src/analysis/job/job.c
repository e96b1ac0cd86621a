#include "analysis/job/job.h"

#include "base/text.h"

#include <string.h>

static enum allocation_use use_of(const struct wall_sample *sample, bool in_team)
{
    enum cause cause = cause_named(sample->cause);
    enum state state = state_named(sample->state);
    if (cause == CAUSE_MPI)
        return starts_with(sample->object, "MPI_File_") ? ALLOCATION_IO : ALLOCATION_MPI;
    if (in_team && (cause == CAUSE_BARRIER || state == STATE_LOCK || state == STATE_SPIN))
        return ALLOCATION_OPENMP;
    if (cause == CAUSE_DISK || cause == CAUSE_PAGE_FAULT || cause == CAUSE_FILE_LOCK)
        return ALLOCATION_IO;
    if (state == STATE_READY)
        return ALLOCATION_READY;
    return state == STATE_RUN || state == STATE_GC ? ALLOCATION_COMPUTE : ALLOCATION_OTHER;
}

enum role {
    ROLE_RANK = 1,
    ROLE_TEAM = 2,
};

static bool passes_through_openmp(const struct profile *profile, int64_t stack)
{
    while (known(stack) && !frame_is_of_openmp(stack_frame(profile, stack)))
        stack = stack_caller(profile, stack);
    return known(stack);
}

static void mark_teams(const struct profile *profile, uint8_t *of_thread, uint8_t *of_process)
{
    FOR_EACH(lock, &profile->locks) {
        if (known(lock->process) && starts_with(lock->lock, OPENMP_PREFIX))
            of_process[lock->process] |= ROLE_TEAM;
    }
    FOR_EACH(sample, &profile->wall_samples) {
        if (starts_with(sample->object, OPENMP_PREFIX) &&
            cause_named(sample->cause) == CAUSE_BARRIER) {
            of_process[sample->process] |= ROLE_TEAM;
            of_thread[sample->thread] |= ROLE_TEAM;
        }
    }

    FOR_EACH(sample, &profile->wall_samples) {
        if (of_process[sample->process] & ~of_thread[sample->thread] & ROLE_TEAM &&
            passes_through_openmp(profile, sample->stack))
            of_thread[sample->thread] |= ROLE_TEAM;
    }
}

/*
 * Gives a role to the threads that cores were asked for: not to a launcher's, a script's, or MPI's
 * own helpers. False if there are none.
 */
static bool mark_roles(const struct profile *profile, uint8_t *of_thread, uint8_t *of_process)
{
    FOR_EACH(call, &profile->mpi_calls)
        of_thread[call->thread] = of_process[call->process] = ROLE_RANK;
    if (!profile->mpi_calls.count && profile->runs.count > 1 && known(profile->runs.items->rank))
        memset(of_process, ROLE_RANK, profile->processes.count);
    mark_teams(profile, of_thread, of_process);

    bool any = false;
    FOR_EACH(thread, &profile->threads) {
        if (thread_is_main(thread, &profile->processes.items[thread->process]))
            of_thread[thread - profile->threads.items] |= of_process[thread->process];
        any |= of_thread[thread - profile->threads.items] != 0;
    }
    return any;
}

static void add_parts(struct profile *profile, const uint8_t *roles)
{
#define USE_NAME(identifier, name, words) name,
    static const char *const names[] = {ALLOCATION_USES(USE_NAME)};
#undef USE_NAME
    int64_t ns[ALLOCATION_USE_COUNT] = {[ALLOCATION_IMBALANCE] = UNKNOWN};
    FOR_EACH(sample, &profile->wall_samples) {
        enum allocation_use use = use_of(sample, roles[sample->thread] & ROLE_TEAM);
        ns[use] = add_known(ns[use], roles[sample->thread] ? max64(sample->wall_ns, 0) : 0);
    }

    FOR_EACH(call, &profile->mpi_calls)
        ns[ALLOCATION_IMBALANCE] = add_known(ns[ALLOCATION_IMBALANCE], call->wait_ns);
    if (known(ns[ALLOCATION_IMBALANCE])) {
        ns[ALLOCATION_IMBALANCE] = clamp64(ns[ALLOCATION_IMBALANCE], 0, ns[ALLOCATION_MPI]);
        ns[ALLOCATION_MPI] -= ns[ALLOCATION_IMBALANCE];
    }

    for (int use = 0; use < ALLOCATION_USE_COUNT; use++) {
        struct allocation_part *part = PROFILE_ADD(profile, allocation);
        if (part)
            *part = (struct allocation_part){profile_text(profile, names[use]), ns[use]};
    }
}

void profile_find_allocation(struct profile *profile)
{
    /* A saved selection of samples keeps the shares of the whole. */
    if (profile->unselected_times.count && profile->allocation.count == ALLOCATION_USE_COUNT)
        return;
    profile->allocation.count = 0;
    if (!profile->wall_samples.count || profile->unselected_times.count)
        return;

    uint8_t *roles =
        profile_calloc(profile, profile->threads.count + profile->processes.count, sizeof(*roles));
    if (roles && mark_roles(profile, roles, roles + profile->threads.count))
        add_parts(profile, roles);
    free(roles);
}

static int compare_sums(const void *left, const void *right)
{
    const struct mpi_call *a = left;
    const struct mpi_call *b = right;
    return a->wall_ns != b->wall_ns ? compare64(b->wall_ns, a->wall_ns)
                                    : compare64(a->stack, b->stack);
}

bool mpi_sites_sum(mpi_sites *sites, const struct profile *profile)
{
    struct map index = {0};
    bool fits = true;
    FOR_EACH(call, &profile->mpi_calls) {
        int64_t *at = map_at(&index, (uintptr_t)call->function, call->stack);
        if (at && known(*at)) {
            mpi_call_add(&sites->items[*at], call);
            continue;
        }
        fits &= at && ARRAY_APPEND(sites, *call);
        if (fits)
            *at = (int64_t)sites->count - 1;
    }
    map_free(&index);
    ARRAY_SORT(sites, compare_sums);
    return fits;
}
