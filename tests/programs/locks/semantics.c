/* Prints the result and errno of every corner of every kind of lock, to compare with a bare run. */
#include "stage.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>

enum {
    UNTOUCHED = 4242,
    NESTED = 100,
    ROUNDS = 20000
};

#define SHOW(call)                                     \
    do {                                               \
        errno = UNTOUCHED;                             \
        int result = (call);                           \
        int after = errno;                             \
        printf("%s = %d, %d\n", #call, result, after); \
    } while (0)

static const struct timespec past = {1, 0};
static const struct timespec bad = {1, -1};
static struct arrival arrival;

static void in_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, argument);
    pthread_join(thread, NULL);
}

static void *try_held(void *mutex)
{
    SHOW(pthread_mutex_trylock(mutex));
    SHOW(pthread_mutex_timedlock(mutex, &past));
    SHOW(pthread_mutex_timedlock(mutex, &bad));
    SHOW(pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &past));
    SHOW(pthread_mutex_clocklock(mutex, CLOCK_BOOTTIME, &past));
    return NULL;
}

static void *unlock(void *mutex)
{
    SHOW(pthread_mutex_unlock(mutex));
    return NULL;
}

static void *die_holding(void *mutex)
{
    SHOW(pthread_mutex_lock(mutex));
    return NULL;
}

static void abandon(pthread_mutex_t *mutex)
{
    in_thread(die_holding, mutex);
    SHOW(pthread_mutex_lock(mutex));
    SHOW(pthread_mutex_consistent(mutex));
    SHOW(pthread_mutex_unlock(mutex));
    in_thread(die_holding, mutex);
    SHOW(pthread_mutex_timedlock(mutex, &past));
    SHOW(pthread_mutex_unlock(mutex));
    for (int i = 0; i < 3; i++)
        SHOW(pthread_mutex_lock(mutex));
}

static void check_mutex(int type, int robust, int protocol, int shared)
{
    printf("type %d robust %d protocol %d shared %d\n", type, robust, protocol, shared);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robust);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setpshared(&attributes, shared);
    pthread_mutex_t mutex;
    int checks = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
    SHOW(pthread_mutex_init(&mutex, &attributes));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &past));
    SHOW(pthread_mutex_timedlock(&mutex, &bad));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    in_thread(try_held, &mutex);
    SHOW(pthread_mutex_trylock(&mutex));
    if (checks) {
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &past));
        in_thread(unlock, &mutex);
    }
    for (int i = 0; i < (checks ? 5 : 1); i++)
        SHOW(pthread_mutex_unlock(&mutex));
    if (robust)
        abandon(&mutex);
    SHOW(pthread_mutex_destroy(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
}

static int own_priority(void)
{
    struct sched_param parameters = {0};
    sched_getparam(0, &parameters);
    return parameters.sched_priority;
}

static void *check_ceilings(void *real_time)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
    pthread_mutexattr_setprioceiling(&attributes, 3);
    pthread_mutex_t mutex;
    pthread_mutex_init(&mutex, &attributes);
    int allowed = real_time ? run_in_real_time() : 0;
    SHOW(allowed);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(own_priority());
    if (!allowed)
        return NULL;
    SHOW(pthread_mutex_timedlock(&mutex, &past));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(own_priority());
    for (int type = 0; type < 4; type++)
        check_mutex(type, false, PTHREAD_PRIO_PROTECT, false);
    pthread_setschedprio(pthread_self(), 4);
    SHOW(pthread_mutex_lock(&mutex));
    return NULL;
}

static void *try_rwlock(void *lock)
{
    SHOW(pthread_rwlock_trywrlock(lock));
    SHOW(pthread_rwlock_timedwrlock(lock, &past));
    SHOW(pthread_rwlock_clockwrlock(lock, CLOCK_MONOTONIC, &past));
    return NULL;
}

static void check_rwlock(int preference)
{
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, preference);
    pthread_rwlock_t lock;
    SHOW(pthread_rwlock_init(&lock, &attributes));
    SHOW(pthread_rwlock_timedrdlock(&lock, &bad));
    SHOW(pthread_rwlock_timedwrlock(&lock, &bad));
    SHOW(pthread_rwlock_clockrdlock(&lock, CLOCK_BOOTTIME, &past));
    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_rdlock(&lock));
    SHOW(pthread_rwlock_tryrdlock(&lock));
    in_thread(try_rwlock, &lock);
    SHOW(pthread_rwlock_unlock(&lock));
    SHOW(pthread_rwlock_rdlock(&lock));
    SHOW(pthread_rwlock_timedrdlock(&lock, &past));
    in_thread(try_rwlock, &lock);
    SHOW(pthread_rwlock_unlock(&lock));
    SHOW(pthread_rwlock_unlock(&lock));
    SHOW(pthread_rwlock_destroy(&lock));
}

static void check_others(void)
{
    pthread_spinlock_t spinlock;
    SHOW(pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE));
    SHOW(pthread_spin_lock(&spinlock));
    SHOW(pthread_spin_trylock(&spinlock));
    SHOW(pthread_spin_unlock(&spinlock));
    pthread_barrier_t barrier;
    SHOW(pthread_barrier_init(&barrier, NULL, 0));
    SHOW(pthread_barrier_init(&barrier, NULL, 1));
    SHOW(pthread_barrier_wait(&barrier));
    SHOW(pthread_barrier_destroy(&barrier));
    for (int type = 0; type <= (mtx_timed | mtx_recursive); type++) {
        mtx_t mutex;
        cnd_t condition;
        cnd_init(&condition);
        SHOW(mtx_init(&mutex, type));
        SHOW(mtx_lock(&mutex));
        SHOW(cnd_timedwait(&condition, &mutex, &past));
        SHOW(mtx_trylock(&mutex));
        SHOW(mtx_timedlock(&mutex, &past));
        for (int i = 0; i < (type & mtx_recursive ? 4 : 1); i++)
            SHOW(mtx_unlock(&mutex));
        mtx_destroy(&mutex);
    }
}

static pthread_mutex_t guarded = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void clean_up(void *mutex)
{
    unlock(mutex);
}

static void *be_cancelled(void *unused)
{
    arrive(&arrival);
    pthread_mutex_lock(&guarded); /* No cancellation point, though one is pending by its end. */
    pthread_cleanup_push(clean_up, &guarded);
    for (;;)
        pthread_cond_wait(&never, &guarded);
    pthread_cleanup_pop(0);
    return unused;
}

static void *be_cancelled_at_once(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    arrive(&arrival);
    pthread_mutex_lock(&guarded);
    return unused;
}

static void check_cancellation(void *(*routine)(void *))
{
    pthread_t thread;
    void *ending = NULL;
    pthread_mutex_lock(&guarded);
    pthread_create(&thread, NULL, routine, NULL);
    await(&arrival);
    pthread_cancel(thread);
    if (routine == be_cancelled)
        pthread_mutex_unlock(&guarded);
    pthread_join(thread, &ending);
    SHOW(ending == PTHREAD_CANCELED);
    SHOW(pthread_mutex_trylock(&guarded));
    SHOW(pthread_cond_clockwait(&never, &guarded, CLOCK_MONOTONIC, &past));
    SHOW(pthread_mutex_unlock(&guarded));
}

static struct shared {
    pthread_mutex_t mutex;
    long count;
} * shared;

static void *count_up(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        errno = UNTOUCHED;
        pthread_mutex_lock(&shared->mutex);
        shared->count += errno == UNTOUCHED;
        pthread_mutex_unlock(&shared->mutex);
        void *volatile block = malloc(1 + (i % 64 << 10));
        free(block);
    }
    return unused;
}

static void check_processes(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutex_init(&shared->mutex, &attributes);
    pthread_t thread;
    pthread_create(&thread, NULL, count_up, NULL);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            count_up(NULL);
            _exit(0);
        }
    }
    pthread_join(thread, NULL);
    while (wait(NULL) > 0)
        continue;
    SHOW(shared->count);
}

static pthread_mutex_t nested[NESTED];

static void lock_many(void)
{
    int failures = 0;
    for (int i = 0; i < NESTED; i++)
        failures += pthread_mutex_lock(&nested[i]);
    for (int i = 0; i < NESTED; i++)
        failures += pthread_mutex_unlock(&nested[i * 7 % NESTED]);
    SHOW(failures);
}

static void on_signal(int number)
{
    (void)number;
    lock_many();
}

static void check_odd_stacks(void)
{
    static char stack[64 << 10];
    ucontext_t here;
    ucontext_t there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    there.uc_link = &here;
    makecontext(&there, lock_many, 0);
    swapcontext(&here, &there);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
}

/* Debuggers, and some programs' assertions, read these. A site takes the quick way once known. */
static void *show_fields(void *unused)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 4; i++) {
        pthread_mutex_lock(&mutex);
        printf("held: %d %d %u\n", mutex.__data.__lock, mutex.__data.__owner == syscall(SYS_gettid),
               mutex.__data.__nusers);
        pthread_mutex_unlock(&mutex);
        printf("free: %d %d %u\n", mutex.__data.__lock, mutex.__data.__owner,
               mutex.__data.__nusers);
    }
    return unused;
}

static void check_fields(void)
{
    show_fields(NULL);
    in_thread(show_fields, NULL);

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        show_fields(NULL);
        exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(void)
{
    check_others(); /* While there is one thread, glibc takes other paths. */
    check_fields();
    for (int variant = 0; variant < 32; variant++)
        check_mutex(variant & 3, variant >> 2 & 1, variant >> 3 & 1, variant >> 4);
    in_thread(check_ceilings, "in real time");
    in_thread(check_ceilings, NULL);
    check_rwlock(PTHREAD_RWLOCK_PREFER_READER_NP);
    check_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    check_others();
    check_cancellation(be_cancelled);
    check_cancellation(be_cancelled_at_once);
    check_processes();
    check_odd_stacks();
    return 0;
}
