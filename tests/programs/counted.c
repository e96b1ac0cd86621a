/* Regions with known counts, for the tests of counters. The argument chooses a scene. */
#include <sojourn.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                            \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            exit(1);                                                \
        }                                                           \
    } while (0)

enum {
    DESCRIPTORS_CHECKED = 5000,
    FAULTS_OF_OUR_OWN = 40 /* What the library's and the sanitizers' memory may add. */
};

int sjp_timer_set_events(sj_timer timer, const char *const *events, size_t count);
const char *sjp_event_refusal(const char *event);

/* Each page faults once. The sanitizers would fault in their shadow of it too. */
__attribute__((no_sanitize("address", "thread"))) static void touch(size_t pages)
{
    size_t page = getpagesize();
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    munmap((void *)memory, pages * page);
}

static void touch_in(const char *name, size_t pages)
{
    CHECK(sj_start(name) == 0);
    touch(pages);
    CHECK(sj_stop(name) == 0);
}

static int64_t count_of(const char *name, const char *event)
{
    int64_t value;
    sj_query_event(name, event, SJ_THIS_THREAD, &value);
    return value;
}

static bool faulted(const char *name, int64_t pages)
{
    int64_t faults = count_of(name, "page-faults");
    return faults >= pages && faults <= pages + FAULTS_OF_OUR_OWN;
}

static int64_t cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_CHECKED; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void *work(void *pages)
{
    touch_in("worker", (size_t)pages);
    return NULL;
}

static void nested(void)
{
    sj_start("outer");
    for (int i = 0; i < 3; i++)
        touch_in("inner", 200);
    touch(400);
    sj_start("nap");
    for (int i = 0; i < 5; i++)
        usleep(2000);
    sj_stop("nap");
    sj_stop("outer");
}

static void threads(void)
{
    int before = open_descriptors();
    pthread_t workers[2];
    for (size_t i = 0; i < 2; i++)
        CHECK(pthread_create(&workers[i], NULL, work, (void *)(300 * (i + 1))) == 0);
    for (size_t i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    CHECK(open_descriptors() == before);
}

static void api(void)
{
    int64_t value;
    touch_in("late", 100);
    CHECK(sj_query_event("late", "page-faults", SJ_ALL_THREADS, &value) == -ENODATA);
    CHECK(value == SJ_NOT_MEASURED);
    CHECK(sj_query_event("never", "page-faults", SJ_ALL_THREADS, &value) == -ENOENT);
    errno = EDOM;
    CHECK(sj_set_events("page-fualts,page-faults") == -EINVAL);
    sj_start("late");
    CHECK(errno == EDOM);
    touch(200);
    sj_stop("late");
    CHECK(faulted("late", 200) && count_of("late", "page-fualts") == SJ_NOT_MEASURED);
    sj_start("late");
    touch(500);
    sj_reset("late");
    touch(300);
    sj_stop("late");
    CHECK(faulted("late", 300));
    CHECK(sj_set_events(NULL) == 0);
    touch_in("late", 500);
    CHECK(faulted("late", 300));
}

static void per_timer(void)
{
    const char *events[] = {"user_time", "system_time", "elapsed-cycles", "page-faults",
                            "task-clock"};
    CHECK(!sjp_event_refusal("user_time") && strstr(sjp_event_refusal("cycels"), "'cycles'"));
    CHECK(sjp_timer_set_events(sj_timer_get("chosen"), events, 5) == 0);
    touch_in("chosen", 1);
    sj_reset("chosen");
    int64_t before_ns = cpu_ns();
    sj_start("chosen");
    int64_t start_ns = cpu_ns();
    touch(2000);
    int64_t inside_ns = cpu_ns() - start_ns;
    sj_stop("chosen");
    int64_t around_ns = cpu_ns() - before_ns;
    touch_in("plain", 100);
    int64_t both_ns = count_of("chosen", "user_time") + count_of("chosen", "system_time");
    /* getrusage cuts each figure to microseconds. */
    CHECK(both_ns >= inside_ns - 2000 && both_ns <= around_ns + 2000);
    CHECK(count_of("chosen", "task-clock") > inside_ns / 2);
    CHECK(faulted("chosen", 2000) && count_of("chosen", "elapsed-cycles") > 0);
    CHECK(count_of("plain", "page-faults") == SJ_NOT_MEASURED);
}

/* Many short calls, some with a switch inside, against an event of our own around each. */
static void brief(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .exclude_kernel = 1};
    int clock = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    int64_t inside_ns = 0;
    int64_t around_ns = 0;
    CHECK(clock >= 0 && sj_set_events("task-clock,page-faults") == 0);
    touch_in("brief", 1);
    sj_reset("brief");
    for (int call = 0; call < 1000; call++) {
        int64_t ns[4];
        CHECK(read(clock, &ns[0], sizeof(*ns)) > 0);
        sj_start("brief");
        CHECK(read(clock, &ns[1], sizeof(*ns)) > 0);
        touch(20);
        if (call % 10 == 0)
            usleep(500);
        CHECK(read(clock, &ns[2], sizeof(*ns)) > 0);
        sj_stop("brief");
        CHECK(read(clock, &ns[3], sizeof(*ns)) > 0);
        inside_ns += ns[2] - ns[1];
        around_ns += ns[3] - ns[0];
    }
    int64_t counted_ns = count_of("brief", "task-clock");
    CHECK(counted_ns > inside_ns * 95 / 100 && counted_ns < around_ns * 105 / 100);
    CHECK(faulted("brief", 20000));
}

/* The program takes over every descriptor's number. Nothing may be read from its pipe. */
static void closing(void)
{
    int ends[2];
    char text[8] = "";
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "mine", 4) == 4);
    touch_in("before", 100);
    CHECK(dup(0) == ends[1] + 1);
    sj_start("across");
    usleep(5000); /* So that the clock must be read through its descriptor. */
    for (int descriptor = ends[1] + 1; descriptor < DESCRIPTORS_CHECKED; descriptor++) {
        if (fcntl(descriptor, F_GETFD) >= 0)
            dup2(ends[0], descriptor);
    }
    int taken = open_descriptors();
    sj_stop("across");
    touch_in("after", 300);
    CHECK(read(ends[0], text, sizeof(text)) == 4 && open_descriptors() == taken + 1);
}

static void *stay_in_region(void *barrier)
{
    sj_start("other");
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    sj_stop("other");
    return NULL;
}

/* The program closes our descriptor, and another thread's events get its number. */
static void swapping(void)
{
    pthread_t thread;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    sj_start("across");
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTORS_CHECKED; descriptor++)
        close(descriptor);
    CHECK(pthread_create(&thread, NULL, stay_in_region, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    usleep(5000);
    sj_stop("across");
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

static void forking(void)
{
    int before = open_descriptors();
    touch_in("parent", 100);
    pid_t child = fork();
    if (child == 0) {
        CHECK(open_descriptors() == before);
        touch_in("child", 300);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    touch_in("parent", 100);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"nested", nested},   {"threads", threads},     {"api", api},
                  {"brief", brief},     {"per-timer", per_timer}, {"closing", closing},
                  {"forking", forking}, {"swapping", swapping}};
    for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            return 0;
        }
    }
    return 2;
}
