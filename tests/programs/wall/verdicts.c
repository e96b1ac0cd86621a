/*
 * Threaded programs with one bottleneck each, beside a busy thread that has no part in the work.
 * With the argument "mended" the bottleneck takes no time.
 */
#include "support/scenario.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/eventfd.h>

/* The empty statement keeps the call from becoming a jump, which would leave no frame. */
#define STEP(name, call)                             \
    __attribute__((noinline)) static void name(void) \
    {                                                \
        call;                                        \
        __asm__ volatile("" ::"g"(#name));           \
    }

enum {
    WORKERS = 3,
    ITEMS = 120,
    QUEUE_LIMIT = 4,
};

static bool mended;
static bool stopping;
static int64_t fetch_us, handle_us, crunch_us;

STEP(fetch_item, sleep_us(fetch_us))
STEP(handle_item, sleep_us(handle_us))
STEP(crunch_item, burn_us(crunch_us))
STEP(flush_log, sleep_us(mended ? 0 : 6000))
STEP(slow_part, sleep_us(mended ? 0 : 15000))
STEP(quick_part, sleep_us(2000))
STEP(look_up_answer, sleep_us(mended ? 0 : 6000))
STEP(polish_statistics, burn_us(100))

static void *bystander(void *unused)
{
    pthread_setname_np(pthread_self(), "bystander");
    while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED))
        polish_statistics();
    return unused;
}

struct role {
    const char *name;
    void (*play)(void);
};

static void *play(void *context)
{
    const struct role *role = context;
    pthread_setname_np(pthread_self(), role->name);
    role->play();
    return NULL;
}

/* One thread has the role `lead`, and the others `worker`. The main thread only joins them. */
static void perform(char **arguments, struct role lead, struct role worker, int workers)
{
    pthread_t busy;
    pthread_t threads[WORKERS + 1];
    mended = arguments[0] && strcmp(arguments[0], "mended") == 0;
    CHECK(pthread_create(&busy, NULL, bystander, NULL) == 0);
    for (int i = 0; i <= workers; i++)
        CHECK(pthread_create(&threads[i], NULL, play, i < workers ? &worker : &lead) == 0);

    for (int i = 0; i <= workers; i++)
        pthread_join(threads[i], NULL);
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    pthread_join(busy, NULL);
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t not_empty = PTHREAD_COND_INITIALIZER;
static pthread_cond_t not_full = PTHREAD_COND_INITIALIZER;
static int queued, taken;

static void produce(void)
{
    for (int i = 0; i < ITEMS; i++) {
        if (fetch_us && !mended)
            fetch_item();
        pthread_mutex_lock(&queue_lock);
        while (queued - taken == QUEUE_LIMIT)
            pthread_cond_wait(&not_full, &queue_lock);
        queued++;
        pthread_mutex_unlock(&queue_lock);
        if (queued < ITEMS)
            pthread_cond_signal(&not_empty);
    }
    pthread_cond_broadcast(&not_empty);
}

static bool take_item(void)
{
    pthread_mutex_lock(&queue_lock);
    while (taken == queued && queued < ITEMS)
        pthread_cond_wait(&not_empty, &queue_lock);
    bool got = taken < queued;
    taken += got;
    pthread_mutex_unlock(&queue_lock);
    pthread_cond_signal(&not_full);
    return got;
}

static void consume(void)
{
    while (take_item()) {
        if (fetch_us || !mended)
            (crunch_us ? crunch_item : handle_item)();
    }
}

SCENARIO(starved)
{
    fetch_us = 7000;
    handle_us = 2000;
    perform(arguments, (struct role){"producer", produce}, (struct role){"worker", consume},
            WORKERS);
}

SCENARIO(saturated)
{
    crunch_us = 4000;
    perform(arguments, (struct role){"producer", produce}, (struct role){"worker", consume},
            WORKERS);
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void append(void)
{
    for (int i = 0; i < ITEMS / (WORKERS + 1); i++) {
        pthread_mutex_lock(&log_lock);
        flush_log();
        pthread_mutex_unlock(&log_lock);
        quick_part();
    }
}

SCENARIO(held_lock)
{
    perform(arguments, (struct role){"worker", append}, (struct role){"worker", append}, WORKERS);
}

static pthread_barrier_t step_done;

static void step_quickly(void)
{
    for (int i = 0; i < ITEMS / 2; i++) {
        quick_part();
        pthread_barrier_wait(&step_done);
    }
}

static void step_slowly(void)
{
    for (int i = 0; i < ITEMS / 2; i++) {
        slow_part();
        pthread_barrier_wait(&step_done);
    }
}

SCENARIO(barrier)
{
    pthread_barrier_init(&step_done, NULL, WORKERS + 1);
    perform(arguments, (struct role){"laggard", step_slowly}, (struct role){"worker", step_quickly},
            WORKERS);
}

static sem_t posted;

static void post(void)
{
    for (int i = 0; i < ITEMS; i++) {
        fetch_item();
        sem_post(&posted);
    }
}

static void await_posts(void)
{
    for (int i = 0; i < ITEMS; i++)
        sem_wait(&posted);
}

SCENARIO(semaphore)
{
    fetch_us = 7000;
    sem_init(&posted, 0, 0);
    perform(arguments, (struct role){"producer", post}, (struct role){"worker", await_posts}, 1);
}

static void fetch_in_a_thread_each(void)
{
    for (int i = 0; i < ITEMS * 2; i++) {
        pthread_t thread;
        struct role role = {"brief", fetch_item};
        CHECK(pthread_create(&thread, NULL, play, &role) == 0);
        pthread_join(thread, NULL);
    }
}

SCENARIO(brief_threads)
{
    fetch_us = 3000;
    perform(arguments, (struct role){"starter", fetch_in_a_thread_each}, (struct role){0}, 0);
}

static int doorbell;

static void ring(void)
{
    for (int i = 0; i < ITEMS; i++) {
        fetch_item();
        eventfd_write(doorbell, 1);
    }
}

static void await_rings(void)
{
    for (eventfd_t count, all = 0; all < ITEMS && eventfd_read(doorbell, &count) == 0;)
        all += count;
}

SCENARIO(event_descriptor)
{
    fetch_us = 7000;
    CHECK((doorbell = eventfd(0, 0)) >= 0);
    perform(arguments, (struct role){"producer", ring}, (struct role){"worker", await_rings}, 1);
}

static int listener;
static struct sockaddr_in address = {AF_INET};

static void serve(void)
{
    int connection = accept(listener, NULL, NULL);
    for (char byte; read(connection, &byte, 1) == 1;) {
        look_up_answer();
        CHECK(write(connection, &byte, 1) == 1);
    }
}

static void ask(void)
{
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connection >= 0 && connect(connection, (void *)&address, sizeof(address)) == 0);
    for (int i = 0; i < ITEMS; i++) {
        char byte = 0;
        CHECK(write(connection, &byte, 1) == 1 && read(connection, &byte, 1) == 1);
        sleep_us(1000);
    }
    close(connection);
}

SCENARIO(requests)
{
    socklen_t size = sizeof(address);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    CHECK((listener = socket(AF_INET, SOCK_STREAM, 0)) >= 0);
    CHECK(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &size) == 0);
    perform(arguments, (struct role){"server", serve}, (struct role){"client", ask}, 1);
}

/* Waits for what no thread of its own will do. */
SCENARIO(abandoned)
{
    static int never;
    pthread_t busy;
    CHECK(pthread_create(&busy, NULL, bystander, NULL) == 0);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    pthread_mutex_lock(&queue_lock);
    while (!never && pthread_cond_timedwait(&not_empty, &queue_lock, &deadline) == 0)
        continue;
}

RUN_SCENARIO(NAMED(starved), NAMED(saturated), NAMED(held_lock), NAMED(barrier), NAMED(semaphore),
             NAMED(requests), NAMED(abandoned), NAMED(brief_threads), NAMED(event_descriptor))
