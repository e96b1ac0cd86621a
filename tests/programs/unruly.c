/* Programs that do what a preloaded library least expects. */
#include "support/scenario.h"

#include <sojourn.h>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void use_timers(int names)
{
    for (int i = 0; i < names; i++) {
        char name[32];
        snprintf(name, sizeof(name), "step %d", i);
        sj_start(name);
        for (volatile int spin = 0; spin < i % 7 * 5000; spin++)
            continue;
        sj_stop(name);
    }
}

SCENARIO(closes_everything)
{
    use_timers(3);
    closefrom(0);
    int descriptor = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    use_timers(500);
    dprintf(descriptor, "%d %d\n", descriptor, dup(descriptor));
}

SCENARIO(daemonises)
{
    CHECK(daemon(1, 0) == 0);
    int gate = open("gate", O_RDWR);
    char byte;
    CHECK(read(gate, &byte, 1) == 1);
    use_timers(2000);
    CHECK(close(open("survived", O_WRONLY | O_CREAT, 0600)) == 0);
}

#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Anything but writing and exiting kills it. */
SCENARIO(confines_itself)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_write),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof(steps) / sizeof(steps[0]), steps};
    use_timers(3);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(arguments[0], "prctl") == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
    if (arguments[1])
        use_timers(2000);
    CHECK(write(STDOUT_FILENO, "alive\n", 6) == 6);
    exit(5);
}

static void forbid(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(steps) / sizeof(steps[0]), steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

SCENARIO(forbids_fcntl)
{
    use_timers(3);
    forbid(SYS_fcntl);
    use_timers(5);
}

SCENARIO(forbids_perf)
{
    forbid(SYS_perf_event_open);
    use_timers(5);
}

static void scribble(unsigned char *start, size_t size, long damage)
{
    for (long i = 0; i < damage; i++)
        start[random() % size] = (unsigned char)random();
}

/* Overwrites bytes in the first pages of its own segment and of the commons, and goes on using
 * timers. */
SCENARIO(scribbles)
{
    srandom(strtoul(arguments[0], NULL, 10));
    use_timers(20);
    FILE *maps = fopen("/proc/self/maps", "re");
    const char *session = getenv("SOJOURN_SESSION");
    CHECK(session);
    char line[512];
    unsigned char *segment = NULL;
    unsigned char *commons = NULL;
    while (maps && fgets(line, sizeof(line), maps)) {
        if (strstr(line, " rw-s 00000000") && strstr(line, session))
            *(strstr(line, "/commons") ? &commons : &segment) =
                (unsigned char *)strtoul(line, NULL, 16);
    }
    CHECK(segment && commons && fclose(maps) == 0);
    for (int round = 0; round < 5; round++) {
        scribble(segment, 8192, strtol(arguments[1], NULL, 10));
        scribble(commons, 4096, strtol(arguments[1], NULL, 10));
        use_timers(40);
    }
    struct sj_stats stats = {.size = sizeof(stats)};
    sj_query("step 1", SJ_ALL_THREADS, &stats);
    FILE *null = fopen("/dev/null", "we");
    sj_print(null);
    fclose(null);
    puts("alive");
}

SCENARIO(many_regions)
{
    use_timers((int)strtol(arguments[0], NULL, 10));
    puts("alive");
}

RUN_SCENARIO(NAMED(closes_everything), NAMED(daemonises), NAMED(confines_itself),
             NAMED(forbids_fcntl), NAMED(forbids_perf), NAMED(scribbles), NAMED(many_regions))
