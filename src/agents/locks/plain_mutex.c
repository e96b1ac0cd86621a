#include "agents/locks/plain_mutex.h"

#include "agents/locks/next.h"
#include "linux/object.h"
#include "runtime/guards/guards.h"

#include <errno.h>

struct plain_mutexes plain_mutexes;

/* How glibc tells debuggers where a field of a thread's descriptor is. */
struct debugger_field {
    uint32_t bits;
    uint32_t count;
    uint32_t offset;
};

static bool is_within(const struct loaded_object *object, const void *function)
{
    return (uintptr_t)function - object->start < object->end - object->start;
}

/* Another interposer, such as a race checker, must go on seeing every call. */
static bool calls_lead_to(const void *in_libc)
{
    struct loaded_object libc;
    return object_find((uintptr_t)in_libc, &libc) && is_within(&libc, hidden.pthread_mutex_lock) &&
           is_within(&libc, hidden.pthread_mutex_trylock) &&
           is_within(&libc, hidden.pthread_mutex_unlock);
}

/* It fails if the layout has changed, or if glibc elides locks. */
static bool glibc_does_the_same(void)
{
    pthread_mutex_t theirs = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_t ours = PTHREAD_MUTEX_INITIALIZER;
    bool locks = hidden.pthread_mutex_lock(&theirs) == 0 && plain_trylock(&ours) &&
                 memcmp(theirs.__size, ours.__size, sizeof(ours)) == 0;
    return hidden.pthread_mutex_unlock(&theirs) == 0 && locks && plain_unlock(&ours) &&
           memcmp(theirs.__size, ours.__size, sizeof(ours)) == 0;
}

void plain_mutexes_prepare(void)
{
    int saved_errno = errno;
    const struct debugger_field *tid = dlsym(RTLD_NEXT, "_thread_db_pthread_tid");
    if (!tid)
        dlerror();
    errno = saved_errno;
    if (tid && !__tsan_init && !sjp_is_under_valgrind() && calls_lead_to(tid))
        RELEASE(plain_mutexes.tid_field, tid);
}

void plain_mutexes_try(void)
{
    const struct debugger_field *tid =
        __atomic_exchange_n(&plain_mutexes.tid_field, NULL, __ATOMIC_ACQUIRE);
    if (!tid || tid->bits != 32)
        return;

    plain_mutexes.tid_offset =
        (ptrdiff_t)((uintptr_t)pthread_self() + tid->offset - (uintptr_t)&sjp_lock_stack);
    if (glibc_does_the_same())
        RELEASE(plain_mutexes.kind, KIND_NO_ELISION);
}
