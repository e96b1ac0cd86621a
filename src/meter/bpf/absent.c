/* Replaces the rest of this folder in a build without BPF. */
#include "meter/bpf/probes.h"

#include <errno.h>

#ifndef HAVE_BPF
#define UNUSED __attribute__((unused))

static int refuse(struct error *error)
{
    return FAIL(error, ENOSYS, "this Sojourn was built without BPF; see `sojourn doctor`");
}

int probes_open_interrupts(UNUSED struct probes **probes, UNUSED int cpu_count, struct error *error)
{
    return refuse(error);
}

int probes_open_functions(UNUSED struct probes **probes, UNUSED int cpu_count, struct error *error)
{
    return refuse(error);
}

int probes_add_function(UNUSED struct probes *probes, UNUSED int slot, UNUSED const char *path,
                        UNUSED const char *function, UNUSED bool timed, struct error *error)
{
    return refuse(error);
}

void probes_admit_writers(UNUSED struct probes *probes)
{
}

int holders_open(UNUSED struct holder_finder **finder, struct error *error)
{
    return refuse(error);
}

void holders_close(UNUSED struct holder_finder *finder)
{
}

int64_t holders_changes(UNUSED const struct holder_finder *finder)
{
    return UNKNOWN;
}

int holders_list(UNUSED struct holder_finder *finder, UNUSED holder_visitor *visit,
                 UNUSED void *context)
{
    return -ENOSYS;
}
#endif
