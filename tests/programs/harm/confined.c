/* Programs that give up rights, as servers do, and then wait for a lock inside a region. */
#include "filters.h"
#include "support/scenario.h"

#include <sojourn.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    NOBODY = 65534
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *serve(void *unused)
{
    sj_start("serve");
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    sj_stop("serve");
    return unused;
}

static void contend(void)
{
    pthread_t server;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_create(&server, NULL, serve, NULL) == 0);
    while (*(volatile int *)&mutex.__data.__lock == 1) /* Until it waits. */
        sleep_us(100);
    sleep_us(80000); /* Long enough to be seen from outside too. */
    pthread_mutex_unlock(&mutex);
    pthread_join(server, NULL);
}

static void confine(const char *how)
{
    const struct rlimit none = {0, 0};
    if (strstr(how, "chroot"))
        CHECK(chroot(".") == 0);
    if (strstr(how, "setuid"))
        CHECK(setuid(NOBODY) == 0);
    if (strstr(how, "nofile"))
        CHECK(setrlimit(RLIMIT_NOFILE, &none) == 0);
    if (strstr(how, "fsize"))
        CHECK(setrlimit(RLIMIT_FSIZE, &none) == 0);
}

/* The master confines itself as the first argument says, and its two workers as the second. */
SCENARIO(preforks)
{
    confine(arguments[0]);
    for (int worker = 0; worker < 2; worker++) {
        if (fork() == 0) {
            confine(arguments[1]);
            contend();
            exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

SCENARIO(shells_out)
{
    confine(arguments[0]);
    exit(system("echo hello") != 0); /* NOLINT(cert-env33-c) */
}

/* The daemon does nothing that the library would hear of, and lives until stdin is closed. */
SCENARIO(daemonizes)
{
    CHECK(daemon(1, 1) == 0);
    announce();
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 0);
}

SCENARIO(pauses)
{
    contend();
    announce();
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 0);
    contend();
}

SCENARIO(needs_shared_memory)
{
    for (int i = 0; i < 30000; i++) {
        char name[32];
        snprintf(name, sizeof(name), "request %d", i);
        sj_start(name);
        sj_stop(name);
    }
    int file = open(arguments[0], O_RDWR | O_CREAT, 0600);
    CHECK(posix_fallocate(file, 0, strtol(arguments[1], NULL, 10)) == 0);
}

/* Nothing here goes through libc, and the filter lets most calls pass. */
SCENARIO(forbids_files)
{
    struct sock_filter steps[] = {LOAD_NUMBER, ON(SYS_openat, KILL_PROCESS),
                                  ON(SYS_mremap, KILL_PROCESS), ANSWER(ALLOW)};
    contend();
    CHECK(raw_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0) == 0 && INSTALL_RAW(steps) == 0);
    contend();

    struct sj_stats stats = {.size = sizeof(stats)};
    CHECK(sj_query("serve", SJ_ALL_THREADS, &stats) == -EPERM && sj_print(stdout) == -EPERM);
}

SCENARIO(counts_faults)
{
    int64_t faults;
    sj_set_events("page-faults");
    contend();
    CHECK(sj_query_event("serve", "page-faults", SJ_ALL_THREADS, &faults) == -ENODATA);
    CHECK(waitpid(-1, NULL, __WALL) < 0);
}

SCENARIO(allows_only_exit)
{
    struct sock_filter steps[] = {LOAD_NUMBER, ON(SYS_exit_group, ALLOW), ANSWER(KILL_PROCESS)};
    contend();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && INSTALL_RAW(steps) == 0);
}

RUN_SCENARIO(NAMED(preforks), NAMED(shells_out), NAMED(daemonizes), NAMED(pauses),
             NAMED(needs_shared_memory), NAMED(forbids_files), NAMED(counts_faults),
             NAMED(allows_only_exit))
