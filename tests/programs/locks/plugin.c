/* A library whose lock and functions are named after NAME, with one wait. */
#include "stage.h"

#ifndef NAME
#define NAME plugin
#endif
#define JOIN(name, suffix) name##suffix
#define OWN_AS(name, suffix) JOIN(name, suffix)
#define OWN(suffix) OWN_AS(NAME, suffix)

static pthread_mutex_t OWN(_mutex) = PTHREAD_MUTEX_INITIALIZER;
static struct arrival arrival;

static VISIBLE void *OWN(_waiter)(void *unused)
{
    arrive(&arrival);
    pthread_mutex_lock(&OWN(_mutex));
    pthread_mutex_unlock(&OWN(_mutex));
    return unused;
}

void stage(void);

void stage(void)
{
    pthread_t thread;
    pthread_mutex_lock(&OWN(_mutex));
    pthread_create(&thread, NULL, OWN(_waiter), NULL);
    await(&arrival);
    pthread_mutex_unlock(&OWN(_mutex));
    pthread_join(thread, NULL);
}
