/*
 * The process agent reads the filters that are installed through libc. Any other could kill the
 * program for a call of ours, so before each run of calls the kernel is asked if there is one.
 */
#include "runtime/guards/guards.h"

#include "base/number.h"
#include "runtime/guards/raw.h"
#include "runtime/private.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <sys/prctl.h>

static enum {
    FILTER_UNASKED,
    FILTER_NONE,
    FILTER_INHERITED, /* As a container's, which `sojourn` itself lives with. */
    FILTER_TOLERANT,
} filter;

static ALWAYS_INLINE bool has_filter(void)
{
    return raw_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0) != 0;
}

void seccomp_take_stock(void)
{
    if (LOAD(filter) == FILTER_UNASKED)
        STORE(filter, has_filter() ? FILTER_INHERITED : FILTER_NONE);
}

bool seccomp_has_unknown_filter(void)
{
    const char *trusted = secure_getenv(FILTERS_VARIABLE);
    return task_seccomp_filters() > (trusted ? number_scan(&trusted) : 0);
}

void sjp_filter_is_tolerant(void)
{
    STORE(filter, FILTER_TOLERANT);
}

bool seccomp_was_tightened(void)
{
    return LOAD(filter) == FILTER_TOLERANT;
}

bool sjp_may_call_kernel(void)
{
    if (LOAD(runtime.silenced))
        return false;
    if (LOAD(filter) != FILTER_NONE || !has_filter())
        return true;
    sjp_fall_silent();
    return false;
}
