#include "instruments/readers.h"

#include "analysis/job/job.h"
#include "instruments/gc/go/instrument.h"
#include "instruments/gc/jvm.h"
#include "instruments/locks/kernel_records.h"
#include "instruments/locks/read_locks.h"
#include "instruments/mpi/read.h"
#include "instruments/sampling/tally.h"
#include "instruments/wall/wall.h"
#include "model/ops/mpi_waits.h"

/* A living session reads these logs as they grow. */
static void read_abandoned_gc_logs(const struct assembly *assembly)
{
    if (!assembly->abandoned)
        return;
    gc_jvm_recover(assembly->folder, assembly->profile, assembly->epoch_ns);
    gc_go_recover(assembly->folder, assembly->profile, assembly->epoch_ns);
}

static void conclude_job(const struct assembly *assembly)
{
    profile_find_mpi_waits(assembly->profile);
    profile_find_allocation(assembly->profile);
}

/* In the order of their calls. */
static journal_reader *const journal_readers[] = {
    read_kernel_locks, read_abandoned_gc_logs, read_cpu_samples,
    read_wall_samples, conclude_job,           NULL,
};

static void read_call_sites(struct segment_reader *reader)
{
    read_user_locks(reader);
    read_mpi_calls(reader);
}

const struct readers instrument_readers = {read_call_sites, journal_readers};
