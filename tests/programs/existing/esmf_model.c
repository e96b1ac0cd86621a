/* Makes the calls that gfortran makes of ESMF_TraceRegionEnter, whose module suits one version. */
#include <stdio.h>

void __esmf_tracemod_MOD_esmf_traceregionenter(const char *name, int *status, size_t length);
void __esmf_tracemod_MOD_esmf_traceregionexit(const char *name, int *status, size_t length);
int ESMC_TraceRegionEnter(const char *name);
int ESMC_TraceRegionExit(const char *name);

int main(void)
{
    int entered = -1;
    int left = -1;
    __esmf_tracemod_MOD_esmf_traceregionenter("physics   and no more", &entered, 10);
    for (int i = 0; i < 2; i++) {
        __esmf_tracemod_MOD_esmf_traceregionenter("radiation", NULL, 9);
        __esmf_tracemod_MOD_esmf_traceregionexit("radiation", NULL, 9);
    }
    int from_c = ESMC_TraceRegionEnter("from C");
    from_c |= ESMC_TraceRegionExit("from C");
    __esmf_tracemod_MOD_esmf_traceregionexit("physics", &left, 7);
    printf("%d %d %d\n", entered, left, from_c);
    return 0;
}
