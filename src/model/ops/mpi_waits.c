/*
 * A call on the rank that comes last waits for nobody, so the quickest of like calls over all ranks
 * shows what the transfer takes. The rest of each is waiting. This needs no message between ranks,
 * and no clock that they share.
 */
#include "model/ops/mpi_waits.h"

#include "base/hash.h"
#include "base/mpi_functions.h"

/* No call that is this short has waited. */
#define LATENCY_NS (5 * NS_PER_US)
/* A message that takes longer than on a slow network has, even if no like one was quicker. */
#define SLOW_LATENCY_NS (100 * NS_PER_US)

enum {
    SLOW_NS_PER_BYTE = 10,
    NOTABLE_DIVISOR = 10,
};

static enum mpi_kind kind_of(struct map *kinds, const struct mpi_call *call)
{
    int64_t *kind = map_at(kinds, (uintptr_t)call->function, 0);
    if (kind && !known(*kind))
        *kind = mpi_functions[mpi_function_named(call->function)].kind;
    return kind ? (enum mpi_kind)(*kind) : MPI_KIND_LOCAL;
}

/* A send is like a receive of its size, wherever they are. Other calls are alike by their site. */
static uint64_t likeness(const struct mpi_call *call, enum mpi_kind kind)
{
    bool is_sized_message = kind == MPI_KIND_MESSAGE && known(call->message_bytes);
    return is_sized_message ? 0 : hash_pair((uintptr_t)call->function, call->stack);
}

/* Where the late rank is always the same, its mean tells. Otherwise only single calls do. */
static int64_t own_transfer_ns(const struct mpi_call *call, enum mpi_kind kind)
{
    int64_t least_ns = max64(call->min_ns, 0);
    int64_t ns = min64(known_or(call->least_mean_ns, INT64_MAX), add_known(least_ns, least_ns));
    if (kind != MPI_KIND_COLLECTIVE && known(call->message_bytes))
        ns = min64(ns,
                   SLOW_LATENCY_NS + clamp64(call->message_bytes, 0, NS_PER_S) * SLOW_NS_PER_BYTE);
    return max64(ns, LATENCY_NS);
}

static bool has_several_ranks(const struct profile *profile)
{
    FOR_EACH(call, &profile->mpi_calls) {
        if (call->process != profile->mpi_calls.items->process ||
            process_is_folded(&profile->processes.items[call->process]))
            return true;
    }
    return false;
}

void profile_find_mpi_waits(struct profile *profile)
{
    if (!has_several_ranks(profile))
        return;

    struct map kinds = {0};
    struct map transfers = {0};
    FOR_EACH(call, &profile->mpi_calls) {
        enum mpi_kind kind = kind_of(&kinds, call);
        if (call->open == true || call->in_vain == true)
            continue;
        int64_t *ns = map_at(&transfers, likeness(call, kind), call->message_bytes);
        if (ns)
            *ns = min64(known_or(*ns, INT64_MAX), own_transfer_ns(call, kind));
        profile->out_of_memory |= !ns;
    }

    FOR_EACH(call, &profile->mpi_calls) {
        enum mpi_kind kind = kind_of(&kinds, call);
        bool may_wait =
            kind == MPI_KIND_MESSAGE || kind == MPI_KIND_WAIT || kind == MPI_KIND_COLLECTIVE;
        int64_t each_ns = map_get(&transfers, likeness(call, kind), call->message_bytes);
        __int128 transfer_ns = (__int128)max64(each_ns, 0) * max64(call->calls, 0);
        if (call->open == true)
            call->wait_ns = UNKNOWN;
        else if (call->in_vain == true)
            call->wait_ns = call->wall_ns;
        else
            call->wait_ns =
                may_wait && transfer_ns < call->wall_ns ? call->wall_ns - (int64_t)transfer_ns : 0;
    }
    map_free(&kinds);
    map_free(&transfers);
}

static bool is_in_mpi(const struct bottleneck *line)
{
    return cause_named(line->cause) == CAUSE_MPI;
}

/* Takes the waiting off the lines in MPI, and gives its sum and the call that had most. */
static double take_waits(struct profile *profile, const char **function)
{
    struct map totals = {0}; /* By function, and whether it is the part spent waiting. */
    FOR_EACH(call, &profile->mpi_calls) {
        for (int waiting = 0; waiting < 2; waiting++) {
            int64_t *ns = map_at(&totals, (uintptr_t)call->function, waiting);
            if (ns)
                *ns = add_known(*ns, max64(waiting ? call->wait_ns : call->wall_ns, 0));
        }
    }

    double sum_ns = 0;
    int64_t most_ns = 0;
    FOR_EACH(line, &profile->bottlenecks) {
        int64_t wall_ns = map_get(&totals, (uintptr_t)line->object, false);
        if (!is_in_mpi(line) || wall_ns <= 0 || line->ns <= 0)
            continue;
        int64_t wait_ns = clamp64(map_get(&totals, (uintptr_t)line->object, true), 0, wall_ns);
        int64_t ns = (int64_t)((__int128)line->ns * wait_ns / wall_ns);
        line->ns -= ns;
        sum_ns += (double)ns;
        *function = ns > most_ns ? line->object : *function;
        most_ns = max64(most_ns, ns);
    }
    map_free(&totals);
    return sum_ns;
}

static double excess_ns(const struct bottleneck *line, int64_t most_ns)
{
    return most_ns > line->ns ? (double)most_ns - (double)line->ns : 0;
}

/*
 * A rank is late by what it has more of than the mean. If that does not cover the waiting, the late
 * rank changes from step to step, and the rest goes to all work alike.
 */
void profile_blame_late_ranks(struct profile *profile, const int64_t *most_ns)
{
    struct bottleneck *lines = profile->bottlenecks.items;
    double all_work_ns = 0;
    double all_excess_ns = 0;
    FOR_EACH(line, &profile->bottlenecks) {
        if (is_in_mpi(line) || line->ns <= 0)
            continue;
        all_work_ns += (double)line->ns;
        all_excess_ns += excess_ns(line, most_ns[line - lines]);
    }
    const char *function = NULL;
    double wait_ns = all_work_ns > 0 ? take_waits(profile, &function) : 0;
    if (!function)
        return;

    double per_excess = wait_ns < all_excess_ns ? wait_ns / all_excess_ns : 1;
    double per_work = (wait_ns - per_excess * all_excess_ns) / all_work_ns;
    FOR_EACH(line, &profile->bottlenecks) {
        if (is_in_mpi(line) || line->ns <= 0)
            continue;
        double ns =
            per_excess * excess_ns(line, most_ns[line - lines]) + per_work * (double)line->ns;
        if (ns > wait_ns / NOTABLE_DIVISOR)
            line->waiters = profile_format(profile, "other ranks in %s", function);
        line->ns = add_known(line->ns, to_int64(ns));
    }
    ARRAY_KEEP(line, &profile->bottlenecks, line->ns > 0);
}
