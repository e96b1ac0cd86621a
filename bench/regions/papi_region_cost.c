/* Prints the nanoseconds of one of PAPI's high-level regions, and of the yardstick. */
#include "timing.h"

#include <papi.h>
#include <stdio.h>

enum {
    ROUNDS = 15,
    CALLS = 2000
};

static int failures;

static void papi_regions(int count)
{
    for (int i = 0; i < count; i++) {
        failures += PAPI_hl_region_begin("physics") != PAPI_OK;
        failures += PAPI_hl_region_end("physics") != PAPI_OK;
    }
}

int main(void)
{
    double clock[ROUNDS];
    double papi[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        clock[round] = ns_each(two_clock_calls, CALLS);
        papi[round] = ns_each(papi_regions, CALLS);
    }
    printf("clock %.2f\npapi %.2f\nfailures %d\n", median(clock, ROUNDS), median(papi, ROUNDS),
           failures);
    return 0;
}
