/* A library that waits for a byte of input, in the function INNER. */
#include <unistd.h>

int enter(void);

int twin_counters[4] = {1};

static inline __attribute__((always_inline)) int inlined(void)
{
    char byte;
    return write(1, "ready\n", 6) == 6 && read(0, &byte, 1) == 1;
}

static __attribute__((noinline)) int INNER(void)
{
    return inlined() + twin_counters[0];
}

int enter(void)
{
    return INNER() + twin_counters[1];
}
