/* Prints the nanoseconds of one of PAPI's high-level regions, and of the yardstick. */
#include "timing.h"

#include <papi.h>
#include <sde_lib.h>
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
    /* A counter in memory is PAPI's cheapest event, and one that every machine has. */
    static long long counter;
    papi_sde_register_counter(papi_sde_init("bench"), "counter", PAPI_SDE_RO | PAPI_SDE_DELTA,
                              PAPI_SDE_long_long, &counter);
    setenv("PAPI_EVENTS", "sde:::bench::counter", 1);
    double clock[ROUNDS];
    double papi[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        clock[round] = ns_each(two_clock_calls, CALLS);
        papi[round] = ns_each(papi_regions, CALLS);
    }
    printf("clock %.2f\npapi %.2f\n", median(clock, ROUNDS), median(papi, ROUNDS));
    return failures != 0;
}
