#include "instruments/readers.h"

#include "instruments/gc/go/instrument.h"
#include "instruments/gc/jvm.h"
#include "instruments/locks/kernel_records.h"
#include "instruments/locks/read_locks.h"
#include "instruments/sampling/tally.h"
#include "instruments/wall/wall.h"

/* A living session reads these logs as they grow. */
static void read_abandoned_gc_logs(const struct assembly *assembly)
{
    if (!assembly->abandoned)
        return;
    gc_jvm_recover(assembly->folder, assembly->profile, assembly->epoch_ns);
    gc_go_recover(assembly->folder, assembly->profile, assembly->epoch_ns);
}

/* In the order of their calls. */
static journal_reader *const journal_readers[] = {
    read_kernel_locks,
    read_abandoned_gc_logs,
    read_cpu_samples,
    read_wall_samples,
    NULL,
};

const struct readers instrument_readers = {read_user_locks, journal_readers};
