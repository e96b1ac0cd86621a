/* Prints the nanoseconds of a region with counters, in Sojourn and in PAPI's high-level API. */
#include "timing.h"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <perfmon/pfmlib.h>
#include <sojourn.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUNDS = 21,
    CALLS = 2000
};

static int failures;
static int bare_event;

/*
 * PAPI turns its perf events off unless libpfm4 finds a core PMU, which a virtual machine may lack.
 * So the kernel's generic events are passed off as one. PAPI's regions run as they always do.
 */
pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    __typeof__(pfm_get_pmu_info) *real = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    pfm_err_t result = real(pmu, output);
    if (result == PFM_SUCCESS && strcmp(output->name, "perf") == 0) {
        output->type = PFM_PMU_TYPE_CORE;
        output->num_cntrs = output->num_cntrs > 0 ? output->num_cntrs : 4;
    }
    return result;
}

static void papi_regions(int count)
{
    for (int i = 0; i < count; i++) {
        failures += PAPI_hl_region_begin("physics") != PAPI_OK;
        failures += PAPI_hl_region_end("physics") != PAPI_OK;
    }
}

static void our_regions(int count)
{
    for (int i = 0; i < count; i++) {
        failures += sj_start("physics") != 0;
        failures += sj_stop("physics") != 0;
    }
}

/* The least that a region can cost if the kernel must be asked for a group. */
static void bare_reads(int count)
{
    int64_t words[4];
    for (int i = 0; i < 2 * count; i++)
        failures += read(bare_event, words, sizeof(words)) < 0;
}

/* The events are in SOJOURN_EVENTS and PAPI_EVENTS. The argument is the first of ours. */
int main(int argc, char **argv)
{
    double ours[ROUNDS];
    double papi[ROUNDS];
    double reads[ROUNDS];
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .exclude_kernel = 1};
    attributes.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    bare_event = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = ns_each(our_regions, CALLS);
        papi[round] = ns_each(papi_regions, CALLS);
        reads[round] = ns_each(bare_reads, CALLS);
    }
    int64_t count = 0;
    failures += argc != 2 || sj_query_event("physics", argv[1], SJ_THIS_THREAD, &count) != 0;
    printf("sojourn %.1f\npapi %.1f\nreads %.1f\n", median(ours, ROUNDS), median(papi, ROUNDS),
           median(reads, ROUNDS));
    return failures != 0;
}
