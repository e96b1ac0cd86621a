/*
 * Holders that take their lock in several ways, each from two callers. Only the hold that is made
 * through `guilty` is waited for.
 */
#include "stage.h"

enum {
    ROUNDS = 3
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spinlock;
static struct arrival arrival;
static pthread_t thread;
static int contended;
static void (*way)(void);

/* Makes a function too large to be taken for a wrapper. */
#define BULK() __asm__ volatile(".rept 400\n nop\n .endr")

static void *waiter(void *spins)
{
    arrive(&arrival);
    spins ? pthread_spin_lock(&spinlock) : pthread_mutex_lock(&mutex);
    spins ? pthread_spin_unlock(&spinlock) : pthread_mutex_unlock(&mutex);
    return NULL;
}

static VISIBLE void hold(void *spins)
{
    if (!contended)
        return;
    pthread_create(&thread, NULL, waiter, spins);
    await(&arrival);
}

static VISIBLE void balanced(void)
{
    pthread_mutex_lock(&mutex);
    hold(NULL);
    pthread_mutex_unlock(&mutex);
}

static __attribute__((noinline)) void tail_call(void)
{
    BULK();
    pthread_mutex_lock(&mutex);
    hold(NULL);
    pthread_mutex_unlock(&mutex);
}

static VISIBLE void spinning(void)
{
    pthread_spin_lock(&spinlock);
    hold(&thread);
    pthread_spin_unlock(&spinlock);
}

static VISIBLE void nested(void)
{
    pthread_mutex_lock(&mutex);
    hold(NULL);
    pthread_spin_lock(&spinlock);
    pthread_spin_unlock(&spinlock);
    pthread_mutex_unlock(&mutex);
}

static VISIBLE void monitor(void)
{
    pthread_mutex_lock(&mutex);
    hold(NULL);
    pthread_cond_timedwait(&condition, &mutex, &(struct timespec){1, 0});
    pthread_mutex_unlock(&mutex);
}

static VISIBLE void begin(void)
{
    BULK();
    pthread_mutex_lock(&mutex);
}

static VISIBLE void unbalanced(void)
{
    begin();
    hold(NULL);
    pthread_mutex_unlock(&mutex);
}

/* At the release, these two frames look just as they did at the acquisition. */
static VISIBLE void toggle(int on)
{
    BULK();
    on ? pthread_mutex_lock(&mutex) : pthread_mutex_unlock(&mutex);
}

static VISIBLE void relay(int on)
{
    BULK();
    toggle(on);
}

static VISIBLE void toggled(void)
{
    static volatile int on = 1;
    relay(on); /* holds toggled */
    hold(NULL);
    relay(!on);
}

static VISIBLE void innocent(void)
{
    contended = 0;
    way();
}

static VISIBLE void guilty(void)
{
    contended = 1;
    way();
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*way)(void);
    } ways[] = {{"balanced", balanced}, {"tail_call", tail_call}, {"spinning", spinning},
                {"nested", nested},     {"monitor", monitor},     {"unbalanced", unbalanced},
                {"toggled", toggled}};
    for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++)
        way = strcmp(argv[1], ways[i].name) == 0 ? ways[i].way : way;
    if (!way)
        return 2;
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    if (argc > 2) { /* The first hold is the only one. */
        guilty();
        return 0;
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 1000; i++)
            innocent();
        guilty();
    }
    return 0;
}
