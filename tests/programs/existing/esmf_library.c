/* The part of libesmf that esmf_model.c uses, for machines without ESMF. */
#include <stddef.h>

void c_esmftrace_region_enter_(const char *name, int *status, size_t length)
{
    if (status)
        *status = !name || !length;
}

void c_esmftrace_region_exit_(const char *name, int *status, size_t length)
{
    if (status)
        *status = !name || !length;
}

void __esmf_tracemod_MOD_esmf_traceregionenter(const char *name, int *status, size_t length)
{
    c_esmftrace_region_enter_(name, status, length);
}

void __esmf_tracemod_MOD_esmf_traceregionexit(const char *name, int *status, size_t length)
{
    c_esmftrace_region_exit_(name, status, length);
}

int ESMC_TraceRegionEnter(const char *name)
{
    return !name;
}

int ESMC_TraceRegionExit(const char *name)
{
    return !name;
}
