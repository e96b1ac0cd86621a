/* Replaces the runtime's clocks, so that a test says how time passes. */
#pragma once

#include "runtime/ticks.h"

#define US NS_PER_US
#define MS NS_PER_MS

static struct task_sample kernel = {.at_ns = NS_PER_S};
static int cpu_readings;

static int64_t fake_now_ns(void)
{
    return kernel.at_ns;
}

static int64_t fake_cpu_ns(void)
{
    cpu_readings++;
    return kernel.cpu_ns;
}

static int64_t fake_ready_ns(void)
{
    return kernel.ready_ns;
}

__attribute__((constructor)) static void replace_sources(void)
{
    time_sources = (struct time_sources){fake_now_ns, fake_cpu_ns, fake_ready_ns};
}

static void pass(int64_t run_ns, int64_t ready_ns, int64_t sleep_ns)
{
    kernel.at_ns += run_ns + ready_ns + sleep_ns;
    kernel.cpu_ns += run_ns;
    kernel.ready_ns += ready_ns;
}
