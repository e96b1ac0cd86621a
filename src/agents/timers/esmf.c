/* ESMF's trace regions, which its shared library announces even when its own profiling is off. */
#include "agents/process/provider.h"
#include "agents/timers/offer.h"

#include <sojourn.h>
#include <string.h>

/* ESMF has the prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

typedef void fortran_call(const char *name, int *status, size_t length);
typedef int c_call(const char *name);

static void pass_edge(int (*edge)(const char *), const char *name, size_t length)
{
    static int wanted = -1;
    if (UNLIKELY(LOAD(wanted) < 0))
        STORE(wanted, existing_timers_are_wanted());

    length = name ? strnlen(name, length < SJ_NAME_MAX ? length : SJ_NAME_MAX) : 0;
    while (length && name[length - 1] == ' ')
        length--;
    if (!length || !LOAD(wanted))
        return;

    char copy[SJ_NAME_MAX + 1];
    *(char *)mempcpy(copy, name, length) = '\0';
    edge(copy);
}

/* Some compilers pass the length as an int, so only its low half counts. */
EXPORTED void c_esmftrace_region_enter_(const char *name, int *status, size_t length)
{
    static struct provider provider = {"c_esmftrace_region_enter_"};
    fortran_call *next = (fortran_call *)provider_find(&provider, __builtin_return_address(0));
    if (next)
        next(name, status, length);
    pass_edge(sj_start, name, (uint32_t)length);
}

EXPORTED void c_esmftrace_region_exit_(const char *name, int *status, size_t length)
{
    static struct provider provider = {"c_esmftrace_region_exit_"};
    fortran_call *next = (fortran_call *)provider_find(&provider, __builtin_return_address(0));
    pass_edge(sj_stop, name, (uint32_t)length);
    if (next)
        next(name, status, length);
}

/* C's calls go round those two. */
EXPORTED int ESMC_TraceRegionEnter(const char *name)
{
    static struct provider provider = {"ESMC_TraceRegionEnter"};
    c_call *next = (c_call *)provider_find(&provider, __builtin_return_address(0));
    int status = next ? next(name) : 0;
    pass_edge(sj_start, name, SJ_NAME_MAX);
    return status;
}

EXPORTED int ESMC_TraceRegionExit(const char *name)
{
    static struct provider provider = {"ESMC_TraceRegionExit"};
    c_call *next = (c_call *)provider_find(&provider, __builtin_return_address(0));
    pass_edge(sj_stop, name, SJ_NAME_MAX);
    return next ? next(name) : 0;
}
