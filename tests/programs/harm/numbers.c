/* Counts on the numbers of its descriptors, while its other threads give the library much to read.
 */
#include "support/scenario.h"

#include <sojourn.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum {
    ROUNDS = 150
};

static atomic_bool done;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *nap(void *unused)
{
    sj_start("nap");
    pthread_mutex_lock(&mutex);
    sleep_us(100);
    pthread_mutex_unlock(&mutex);
    sj_stop("nap");
    return unused;
}

static void *start_nappers(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            CHECK(pthread_create(&threads[i], NULL, nap, NULL) == 0);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    done = true;
    return unused;
}

static void expect(int descriptor, int expected)
{
    CHECK(descriptor == expected);
    CHECK(close(descriptor) == 0);
}

/* As inetd's children get their stdin. */
static void accept_as_stdin(int listener, const struct sockaddr_un *address, socklen_t size)
{
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(client, (const struct sockaddr *)address, size) == 0);
    CHECK(close(STDIN_FILENO) == 0);
    CHECK(accept(listener, NULL, NULL) == STDIN_FILENO);
    CHECK(close(client) == 0);
}

int main(void)
{
    struct sockaddr_un address = {AF_UNIX};
    socklen_t size = sizeof(address);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof(address.sun_family)) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    CHECK(listen(listener, 1) == 0);

    int lowest = dup(STDOUT_FILENO);
    close(lowest);
    pthread_t starter;
    CHECK(pthread_create(&starter, NULL, start_nappers, NULL) == 0);

    while (!done) {
        expect(open("/dev/null", O_RDONLY), lowest);
        expect(dup2(STDOUT_FILENO, lowest), lowest);
        expect(socket(AF_UNIX, SOCK_STREAM, 0), lowest);
        expect(fcntl(STDOUT_FILENO, F_DUPFD, 0), lowest);
        expect((int)syscall(SYS_dup, STDOUT_FILENO), lowest);
        FILE *stream = fopen("/dev/null", "r");
        CHECK(stream && fileno(stream) == lowest && fclose(stream) == 0);
        accept_as_stdin(listener, &address, size);
    }
    pthread_join(starter, NULL);

    struct sj_stats stats = {.size = sizeof(stats)};
    CHECK(sj_query("nap", SJ_ALL_THREADS, &stats) == 0);
    CHECK(stats.calls == 2 * ROUNDS && stats.ready_ns != SJ_NOT_MEASURED);
    return 0;
}
