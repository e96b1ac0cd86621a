/*
 * Work for the meter to watch, and a holder of counters.
 *
 *   calls N               calls watched_function N times, each three deep; prints bounds on its ns
 *   faults N              touches N new pages
 *   hold TYPE CONFIG CPU  opens that event, says so, closes it at a line of stdin, and ends with
 * stdin
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void watched_function(int depth);

static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void (*volatile call)(int) = watched_function;
static volatile long long inside_ns;

void watched_function(int depth)
{
    long long started_ns = now_ns();
    if (depth > 1)
        call(depth - 1);
    usleep(500);
    inside_ns = now_ns() - started_ns;
}

static int make_calls(long count)
{
    long long least_ns = 0;
    long long started_ns = now_ns();
    for (long i = 0; i < count; i++) {
        call(3);
        least_ns += inside_ns;
    }
    printf("%lld %lld\n", least_ns, now_ns() - started_ns);
    return 0;
}

static int take_faults(long count)
{
    volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; page != MAP_FAILED && i < count; i++) {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    }
    return page == MAP_FAILED;
}

static int hold(char **words)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes),
                                         .type = strtoul(words[0], NULL, 0),
                                         .config = strtoull(words[1], NULL, 0)};
    long cpu = strtol(words[2], NULL, 0);
    long descriptor = syscall(SYS_perf_event_open, &attributes, cpu < 0 ? 0 : -1, cpu, -1, 0);
    puts(descriptor < 0 ? "refused" : "holding");
    fflush(stdout);
    getchar();
    close((int)descriptor);
    while (getchar() != EOF)
        continue;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "calls") == 0)
        return make_calls(strtol(argv[2], NULL, 0));
    if (argc == 3 && strcmp(argv[1], "faults") == 0)
        return take_faults(strtol(argv[2], NULL, 0));
    return argc == 5 && strcmp(argv[1], "hold") == 0 ? hold(argv + 2) : 2;
}
