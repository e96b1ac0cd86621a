/*
 * A toy server with named regions. Three workers each handle requests that compute for a while and
 * wait for a slow backend. Try: sojourn run -- build/examples/server
 */
#include <sojourn.h>

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    WORKERS = 3,
    REQUESTS = 300
};

static unsigned compute(unsigned value, int rounds)
{
    for (int i = 0; i < rounds; i++)
        value = (value ^ value >> 13) * 1664525U + 1013904223U;
    return value;
}

static void query_backend(int request)
{
    SJ_SCOPE("query");
    long wait_us = request % 50 == 49 ? 9000 : 1200; /* Now and then its cache is cold. */
    nanosleep(&(struct timespec){.tv_nsec = wait_us * 1000}, NULL);
}

static unsigned handle(int request)
{
    SJ_SCOPE("request");

    sj_start("parse");
    unsigned digest = compute(request, 150000);
    sj_stop("parse");

    query_backend(request);

    sj_start("render");
    digest = compute(digest, 600000);
    sj_stop("render");
    return digest;
}

static void *work(void *result)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int request = 0; request < REQUESTS; request++)
        *(unsigned *)result += handle(request);
    return NULL;
}

int main(void)
{
    pthread_t workers[WORKERS];
    unsigned results[WORKERS] = {0};
    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&workers[i], NULL, work, &results[i]) != 0)
            return 1;
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("served %d requests, digest %08x\n", WORKERS * REQUESTS, results[0]);
    return 0;
}
