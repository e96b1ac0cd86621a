#include "agents/locks/next.h"

#include "agents/locks/plain_mutex.h"

#include <errno.h>

struct hidden_functions hidden;

/* Before glibc 2.36, dlsym gives the oldest version of a function. */
static void *newer_than_oldest(void *found, const char *name)
{
#ifdef __x86_64__
    if (found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    (void)name;
    return found;
}

void find_hidden(void)
{
    int saved_errno = errno;
#define FIND(name) hidden.name = dlsym(RTLD_NEXT, #name);
    HIDDEN_FUNCTIONS(FIND)
#undef FIND
    hidden.pthread_cond_wait = newer_than_oldest(hidden.pthread_cond_wait, "pthread_cond_wait");
    hidden.pthread_cond_timedwait =
        newer_than_oldest(hidden.pthread_cond_timedwait, "pthread_cond_timedwait");
    hidden.pthread_cond_signal =
        newer_than_oldest(hidden.pthread_cond_signal, "pthread_cond_signal");
    hidden.pthread_cond_broadcast =
        newer_than_oldest(hidden.pthread_cond_broadcast, "pthread_cond_broadcast");
    RELEASE(hidden.found, true);
    errno = saved_errno;
}

/* All are found now: later, dlsym could wait for a thread that waits for the caller's lock. */
__attribute__((constructor)) static void prepare(void)
{
    next();
    plain_mutexes_prepare();
    sjp_locks_enable();
}

EXPORTED int dlclose(void *handle)
{
    int result = next()->dlclose(handle);
    sjp_lock_code_unloaded();
    return result;
}
