/* For each kind of start and stop: its nanoseconds, those of two clock calls, and the ratio. */
#include "timing.h"

#include <gptl.h>
#include <stdio.h>
#include <string.h>

enum {
    ROUNDS = 801,
    PAIRS = 5000,
    NAMES = 1000,
};

int gptlstart_(const char *name, int length);
int gptlstop_(const char *name, int length);
int gptlprefix_set_(const char *prefix, int length);
int gptlprefix_unset_(void);

static char names[NAMES][sizeof("radiation_band_000")];

static void from_c(int count)
{
    for (int i = 0; i < count; i++) {
        GPTLstart("CPL:ATM_RUN");
        GPTLstop("CPL:ATM_RUN");
    }
}

static void from_fortran(int count)
{
    for (int i = 0; i < count; i++) {
        gptlstart_("CPL:ATM_RUN", (int)strlen("CPL:ATM_RUN"));
        gptlstop_("CPL:ATM_RUN", (int)strlen("CPL:ATM_RUN"));
    }
}

static void prefixed(int count)
{
    gptlprefix_set_("a:", 2);
    from_fortran(count);
    gptlprefix_unset_();
}

static void numbered(int count)
{
    for (int i = 0; i < count; i++) {
        gptlstart_(names[i % NAMES], sizeof(*names) - 1);
        gptlstop_(names[i % NAMES], sizeof(*names) - 1);
    }
}

static void measure(const char *kind, void (*work)(int))
{
    double pairs_ns[ROUNDS];
    double clocks_ns[ROUNDS];
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        pairs_ns[round] = ns_each(work, PAIRS);
        clocks_ns[round] = ns_each(two_clock_calls, PAIRS);
        ratios[round] = pairs_ns[round] / clocks_ns[round];
    }
    printf("%s %f %f %f\n", kind, median(pairs_ns, ROUNDS), median(clocks_ns, ROUNDS),
           median(ratios, ROUNDS));
}

int main(void)
{
    for (unsigned i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof(*names), "radiation_band_%03u", i);
    GPTLinitialize();
    GPTLstart("model");
    GPTLstart("step");

    measure("c", from_c);
    measure("fortran", from_fortran);
    measure("prefixed", prefixed);
    measure("numbered", numbered);
    return GPTLnum_errors();
}
