/* One wait on the kind of lock that is named. Prints what the waiter measured of it. */
#include "stage.h"

#include <sojourn.h>
#include <sys/wait.h>
#include <threads.h>

enum {
    NOT_ALLOWED = 77
};

static pthread_mutex_t the_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t the_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t the_condition = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t the_spinlock;
static pthread_barrier_t the_barrier;
static mtx_t the_mtx;
static struct {
    char padding[64];
    pthread_mutex_t mutex;
} the_struct;
static pthread_mutex_t *mutex = &the_mutex;
static sem_t the_semaphore;

static const char *kind;
static struct arrival arrival;

static int is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static VISIBLE void take_and_hold(void)
{
    if (is("read") || is("timed-read"))
        pthread_rwlock_wrlock(&the_rwlock); /* holds read timed-read */
    else if (is("write") || is("clock-write"))
        pthread_rwlock_rdlock(&the_rwlock); /* holds write clock-write */
    else if (is("spin"))
        pthread_spin_lock(&the_spinlock); /* holds spin */
    else if (is("c11") || is("timed-c11"))
        mtx_lock(&the_mtx); /* holds c11 timed-c11 */
    else if (is("tried"))
        (void)!pthread_mutex_trylock(mutex); /* holds tried */
    else if (is("custom"))
        sj_lock_acquired(&the_semaphore); /* holds custom */
    else if (!is("barrier") && !is("condition"))
        pthread_mutex_lock(mutex); /* holds others */
}

static void let_go(void)
{
    if (strstr(kind, "read") || strstr(kind, "write"))
        pthread_rwlock_unlock(&the_rwlock);
    else if (is("spin"))
        pthread_spin_unlock(&the_spinlock);
    else if (strstr(kind, "c11"))
        mtx_unlock(&the_mtx);
    else if (is("custom"))
        sj_lock_releasing(&the_semaphore, SJ_LOCK_MUTEX);
    else
        pthread_mutex_unlock(mutex);
}

static VISIBLE int wait_for_it(void)
{
    const clockid_t clock = CLOCK_REALTIME;
    struct timespec late = in_ns(clock, 600000 * MS);
    struct timespec soon = in_ns(CLOCK_MONOTONIC, 30 * MS);
    if (is("read"))
        return pthread_rwlock_rdlock(&the_rwlock); /* waits read */
    if (is("timed-read"))
        return pthread_rwlock_timedrdlock(&the_rwlock, &late); /* waits timed-read */
    if (is("write"))
        return pthread_rwlock_wrlock(&the_rwlock); /* waits write */
    if (is("clock-write"))
        return pthread_rwlock_clockwrlock(&the_rwlock, clock, &late); /* waits clock-write */
    if (is("spin"))
        return pthread_spin_lock(&the_spinlock); /* waits spin */
    if (is("c11"))
        return mtx_lock(&the_mtx); /* waits c11 */
    if (is("timed-c11"))
        return mtx_timedlock(&the_mtx, &late); /* waits timed-c11 */
    if (is("timed"))
        return pthread_mutex_timedlock(mutex, &late); /* waits timed */
    if (is("timeout"))
        return pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &soon); /* waits timeout */
    if (is("barrier"))
        return pthread_barrier_wait(&the_barrier) | 1;
    if (is("condition"))
        return pthread_mutex_lock(mutex) || pthread_cond_wait(&the_condition, mutex);
    if (!is("custom"))
        return pthread_mutex_lock(mutex);              /* waits others */
    sj_lock_wait_begin(&the_semaphore, SJ_LOCK_MUTEX); /* waits custom */
    sem_wait(&the_semaphore);
    return sj_lock_wait_end(&the_semaphore) || sj_lock_acquired(&the_semaphore);
}

static VISIBLE void *waiter(void *unused)
{
    pthread_setname_np(pthread_self(), "waiter");
    sj_start("outer");
    sj_start("wait");
    arrive(&arrival);
    int64_t cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t start_ns = read_ns(CLOCK_MONOTONIC);
    int failed = wait_for_it();
    int64_t wall_ns = read_ns(CLOCK_MONOTONIC) - start_ns;
    cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    sj_stop("wait");
    if (!failed)
        let_go();
    sj_stop("outer");
    printf("%ld %ld\n", wall_ns, cpu_ns);
    return unused;
}

static VISIBLE void make_locks(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (is("recursive") || is("errorcheck"))
        pthread_mutexattr_settype(&attributes, is("recursive") ? PTHREAD_MUTEX_RECURSIVE
                                                               : PTHREAD_MUTEX_ERRORCHECK);
    if (is("adaptive"))
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutexattr_setrobust(&attributes, is("robust"));
    pthread_mutexattr_setprotocol(&attributes,
                                  is("protect") ? PTHREAD_PRIO_PROTECT : is("inherit"));
    pthread_mutexattr_setprioceiling(&attributes, 2);
    pthread_mutexattr_setpshared(&attributes, is("shared"));
    if (is("heap") || is("named"))
        mutex = malloc(sizeof(pthread_mutex_t));
    if (is("member"))
        mutex = &the_struct.mutex;
    pthread_mutex_init(mutex, &attributes); /* makes heap */
    if (is("named"))
        sj_lock_name(mutex, "queue \"<b>\" é");
    if (is("forked"))
        sj_lock_name(mutex, "heirloom");
    pthread_spin_init(&the_spinlock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&the_barrier, NULL, 2);
    mtx_init(&the_mtx, mtx_timed);
    sem_init(&the_semaphore, 0, 0);
}

static void stage(void)
{
    take_and_hold();
    pthread_t thread;
    pthread_create(&thread, NULL, waiter, NULL);
    if (is("timeout")) {
        pthread_join(thread, NULL);
        let_go();
        return;
    }
    await(&arrival);
    if (is("barrier"))
        pthread_barrier_wait(&the_barrier);
    else if (is("condition"))
        pthread_cond_signal(&the_condition);
    else
        let_go();
    sem_post(&the_semaphore);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    kind = argc > 1 ? argv[1] : "plain";
    if (is("protect") && !run_in_real_time())
        return NOT_ALLOWED;
    make_locks();
    stage();
    fflush(stdout);
    if (is("forked") && fork() == 0)
        stage();
    wait(NULL);
    return 0;
}
