#include "model/records/program.h"

#include "model/schema.h"

#include <string.h>

const struct field run_fields[] = {
    FIELD(run, command, TEXT),
    FIELD(run, host, TEXT),
    FIELD(run, version, TEXT),
    FIELD(run, started_unix_ns, INTEGER),
    FIELD(run, elapsed_ns, INTEGER),
    FIELD(run, cpus, INTEGER),
    FIELD(run, exit_code, INTEGER),
    FIELD(run, signal, INTEGER),
    FIELD(run, rank, INTEGER),
    FIELD(run, ranks, INTEGER),
    FIELD(run, job, TEXT),
    FIELD(run, sample_hz, INTEGER, FIELD_OPTIONAL),
    {""},
};

const struct field process_fields[] = {
    FIELD(process, run, REFERENCE, 0, LIST_runs),
    FIELD(process, parent, REFERENCE, 0, LIST_processes),
    FIELD(process, host, TEXT),
    FIELD(process, pid, INTEGER),
    FIELD(process, name, TEXT, FIELD_REQUIRED),
    FIELD(process, command, TEXT),
    FIELD(process, rank, INTEGER),
    FIELD(process, start_ns, INSTANT),
    FIELD(process, elapsed_ns, INTEGER),
    FIELD(process, time, BREAKDOWN),
    FIELD(process, end, TEXT),
    FIELD(process, exit_code, INTEGER),
    FIELD(process, signal, INTEGER),
    FIELD(process, entered, BOOLEAN),
    FIELD(process, estimated, LINES, FIELD_OPTIONAL),
    FIELD(process, title, TEXT, FIELD_OPTIONAL),
    {""},
};

const struct field thread_fields[] = {
    FIELD(thread, process, REFERENCE, FIELD_OWNER, LIST_processes),
    FIELD(thread, tid, INTEGER),
    FIELD(thread, name, TEXT, FIELD_REQUIRED),
    FIELD(thread, count, INTEGER),
    FIELD(thread, start_ns, INSTANT),
    FIELD(thread, time, BREAKDOWN),
    FIELD(thread, switch_check, TEXT),
    FIELD(thread, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

const struct field region_fields[] = {
    FIELD(region, thread, REFERENCE, FIELD_OWNER, LIST_threads),
    FIELD(region, parent, REFERENCE, FIELD_UNLISTED, LIST_regions),
    FIELD(region, name, TEXT, FIELD_REQUIRED | FIELD_UNLISTED),
    FIELD(region, calls, INTEGER, FIELD_REQUIRED),
    FIELD(region, recursive_calls, INTEGER, FIELD_REQUIRED),
    FIELD(region, open, INTEGER, FIELD_REQUIRED),
    FIELD(region, time, BREAKDOWN),
    FIELD(region, self_ns, INTEGER),
    FIELD(region, min_ns, INTEGER),
    FIELD(region, mean_ns, INTEGER),
    FIELD(region, max_ns, INTEGER),
    FIELD(region, p50_ns, INTEGER),
    FIELD(region, p90_ns, INTEGER),
    FIELD(region, p99_ns, INTEGER),
    FIELD(region, slowest_call, INTEGER),
    FIELD(region, slowest_start_ns, INSTANT),
    FIELD(region, histogram, HISTOGRAM, FIELD_UNLISTED),
    FIELD(region, open_ns, INTEGER, FIELD_OPTIONAL),
    FIELD(region, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

bool thread_is_main(const struct thread *thread, const struct process *process)
{
    if (process_is_folded(process))
        return strcmp(thread->name, FOLDED_MAIN_THREADS) == 0;
    return thread->tid == process->pid;
}

static double timed_calls(const struct region *region)
{
    if (!known(region->mean_ns))
        return 0;
    return (double)region->calls - (double)region->recursive_calls;
}

bool region_merge(struct region *sum, struct pool *pool, const struct region *other)
{
    double calls = timed_calls(sum) + timed_calls(other);
    if (calls > 0) {
        double total_ns =
            timed_calls(sum) * (double)sum->mean_ns + timed_calls(other) * (double)other->mean_ns;
        sum->mean_ns = (int64_t)(total_ns / calls + 0.5);
    }
    sum->calls = add_known(sum->calls, other->calls);
    sum->recursive_calls = add_known(sum->recursive_calls, other->recursive_calls);
    sum->open = add_known(sum->open, other->open);
    breakdown_add(&sum->time, &other->time);
    sum->self_ns = add_known(sum->self_ns, other->self_ns);
    sum->open_ns = max64(sum->open_ns, other->open_ns);
    if (known(other->min_ns))
        sum->min_ns = min64(known_or(sum->min_ns, INT64_MAX), other->min_ns);
    if (other->max_ns > sum->max_ns) {
        sum->max_ns = other->max_ns;
        sum->slowest_call = other->slowest_call;
        sum->slowest_start_ns = other->slowest_start_ns;
    }
    if (other->estimated)
        sum->estimated = other->estimated;
    return histogram_merge(&sum->histogram, pool, &other->histogram);
}

/* Kept between the exact minimum and maximum. */
static int64_t region_percentile(const struct region *region, double percent)
{
    int64_t ns = histogram_percentile(&region->histogram, percent);
    return known(ns) && known(region->max_ns) ? clamp64(ns, region->min_ns, region->max_ns) : ns;
}

void region_finish(struct region *region)
{
    region->p50_ns = region_percentile(region, 50);
    region->p90_ns = region_percentile(region, 90);
    region->p99_ns = region_percentile(region, 99);
}
