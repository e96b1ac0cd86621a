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

static bool tightened;

/*
 * What prctl answers with 0 until there may be a new filter; 0 if nothing does. Under a container's
 * filter only the step before a second one shows, which is to give up new privileges.
 */
static int question;

static ALWAYS_INLINE bool is_set(int option)
{
    return raw_call(SYS_prctl, option, 0, 0, 0) != 0;
}

void seccomp_take_stock(void)
{
    if (LOAD(tightened))
        return;
    if (!is_set(PR_GET_SECCOMP))
        STORE(question, PR_GET_SECCOMP);
    else if (!is_set(PR_GET_NO_NEW_PRIVS))
        STORE(question, PR_GET_NO_NEW_PRIVS);
}

bool seccomp_has_unknown_filter(void)
{
    const char *trusted = secure_getenv(FILTERS_VARIABLE);
    return task_seccomp_filters() > (trusted ? number_scan(&trusted) : 0);
}

void sjp_filter_is_tolerant(void)
{
    STORE(tightened, true);
    STORE(question, 0);
}

void sjp_privileges_given_up(void)
{
    if (LOAD(question) == PR_GET_NO_NEW_PRIVS)
        STORE(question, 0);
}

bool seccomp_was_tightened(void)
{
    return LOAD(tightened);
}

bool sjp_may_call_kernel(void)
{
    if (LOAD(runtime.silenced))
        return false;
    int option = LOAD(question);
    if (!option || !is_set(option))
        return true;
    sjp_fall_silent();
    return false;
}
