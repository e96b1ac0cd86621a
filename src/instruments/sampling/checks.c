/* What CPU sampling needs. */
#include "base/check.h"
#include "instruments/sampling/sampling.h"

#include <unistd.h>

static struct finding check_sampling(void)
{
    struct rings rings = {0};
    struct error error;
    int result =
        rings_open(&rings, &(struct rings_options){SAMPLE_COMMAND, SAMPLER_USUAL_HZ}, &error);
    if (result == 0)
        result = rings_attach(&rings, getpid(), &error);
    bool sees_kernel = rings_see_kernel(&rings);
    rings_close(&rings);

    if (result < 0)
        return finding_of(VERDICT_OFF, "%s", error.message);
    if (sees_kernel)
        return finding_of(VERDICT_OK, "in user and kernel mode");
    return finding_of(VERDICT_LIMITED, "in user mode; kernel mode needs root, CAP_PERFMON or "
                                       "`sysctl kernel.perf_event_paranoid=1`");
}

const struct check sampling_checks[] = {
    {"CPU sampling", check_sampling},
    {0},
};
