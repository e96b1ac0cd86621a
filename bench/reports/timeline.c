/* `timeline pairs|clock` prints nanoseconds an iteration; `timeline REGIONS EVENTS` makes them. */
#include <sojourn.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    /* Four times round the ring, so that its growth is paid for too. */
    ITERATIONS = 1000000,
    CHILDREN = 99
};

static void time_pairs(void)
{
    sj_timer timer = sj_timer_get("pair");
    sj_enter(timer);
    sj_leave(timer);
    int64_t start_ns = sj_now_ns();
    for (int i = 0; i < ITERATIONS; i++) {
        sj_enter(timer);
        sj_leave(timer);
    }
    printf("%f\n", (double)(sj_now_ns() - start_ns) / ITERATIONS);
}

static void time_clock(void)
{
    struct timespec time;
    int64_t start_ns = sj_now_ns();
    for (int i = 0; i < ITERATIONS; i++) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        clock_gettime(CLOCK_MONOTONIC, &time);
    }
    printf("%f\n", (double)(sj_now_ns() - start_ns) / ITERATIONS);
}

static void make_events(long regions, long events)
{
    char name[32];
    for (long first = 0; first < events; first += 1 + CHILDREN) {
        snprintf(name, sizeof(name), "group %ld", first % regions);
        SJ_SCOPE(name);
        for (long child = 1; child <= CHILDREN; child++) {
            char inner[32];
            snprintf(inner, sizeof(inner), "region %ld", first % regions + child);
            sj_start(inner);
            sj_stop(inner);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc == 3)
        make_events(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "pairs") == 0)
        time_pairs();
    else
        time_clock();
    return 0;
}
