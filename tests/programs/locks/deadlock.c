/* Gets stuck in the way that is named, prints its pid, and stays until it is killed. */
#include "stage.h"

#include <sojourn.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t bystander = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t ledger = PTHREAD_RWLOCK_INITIALIZER;
static struct arrival arrivals[3];
static int holders;

static void meet(int count)
{
    __atomic_fetch_add(&holders, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&holders, __ATOMIC_SEQ_CST) < count)
        usleep(200);
}

static VISIBLE void *transfer(void *unused)
{
    sj_start("transfer");
    pthread_mutex_lock(&accounts);
    meet(3);
    arrive(&arrivals[0]);
    pthread_rwlock_wrlock(&ledger);
    return unused;
}

static VISIBLE void *audit(void *unused)
{
    pthread_rwlock_rdlock(&ledger);
    meet(3);
    arrive(&arrivals[1]);
    pthread_mutex_lock(&accounts);
    return unused;
}

static VISIBLE void *queue_up(void *unused)
{
    pthread_mutex_lock(&bystander);
    meet(3);
    arrive(&arrivals[2]);
    pthread_mutex_lock(&accounts);
    return unused;
}

static VISIBLE void *forget_to_unlock(void *unused)
{
    pthread_mutex_lock(&accounts);
    return unused;
}

static VISIBLE void *take(void *again)
{
    if (again)
        pthread_mutex_lock(&accounts);
    arrive(&arrivals[0]);
    pthread_mutex_lock(&accounts);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "cycle";
    pthread_t thread;
    if (strcmp(way, "cycle") == 0) {
        pthread_create(&thread, NULL, transfer, NULL);
        pthread_create(&thread, NULL, audit, NULL);
        pthread_create(&thread, NULL, queue_up, NULL);
        await(&arrivals[1]);
        await(&arrivals[2]);
    } else if (strcmp(way, "self") == 0) {
        pthread_create(&thread, NULL, take, argv);
    } else {
        pthread_create(&thread, NULL, forget_to_unlock, NULL);
        pthread_join(thread, NULL);
        pthread_create(&thread, NULL, take, NULL);
    }
    await(&arrivals[0]);
    usleep(100000);
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
    return 0;
}
