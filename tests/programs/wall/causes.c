/* Waits in every way at once, each in a function of its own, and prints the ports that it used. */
#include "support/scenario.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration, not an expression. */
#define WAITER(name) \
    __attribute__((noinline)) static void *name(__attribute__((unused)) void *unused)
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
    WAIT_US = 500000
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t work_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t rendezvous;
static sem_t tickets;
static int doorbell;
static int finished;
static int listener, client, unix_client, from_child, quiet_pipe[2], terminal, queue;
static pid_t child;
static pthread_t sleeper;

static void *read_one(int descriptor)
{
    char byte;
    CHECK(read(descriptor, &byte, 1) >= 0);
    return NULL;
}

/* The empty statement keeps the call from becoming a jump, which would leave no frame. */
#define THEN_RETURN(call) \
    (void)(call);         \
    __asm__ volatile(""); \
    return NULL

WAITER(on_timer)
{
    THEN_RETURN(usleep(WAIT_US));
}
WAITER(on_peer)
{
    THEN_RETURN(read_one(client));
}
WAITER(on_unix_peer)
{
    THEN_RETURN(read_one(unix_client));
}
WAITER(on_accept)
{
    THEN_RETURN(accept(listener, NULL, NULL));
}
WAITER(on_pipe)
{
    THEN_RETURN(read_one(from_child));
}
WAITER(on_fifo)
{
    THEN_RETURN(read_one(open("fifo", O_RDWR)));
}
WAITER(on_terminal)
{
    THEN_RETURN(read_one(terminal));
}
WAITER(on_child)
{
    THEN_RETURN(waitpid(child, NULL, 0));
}
WAITER(on_join)
{
    THEN_RETURN(pthread_join(sleeper, NULL));
}
WAITER(on_semaphore)
{
    THEN_RETURN(sem_wait(&tickets));
}
WAITER(on_barrier)
{
    THEN_RETURN(pthread_barrier_wait(&rendezvous));
}
WAITER(on_mutex)
{
    THEN_RETURN(pthread_mutex_lock(&table_lock));
}
WAITER(on_flock)
{
    THEN_RETURN(flock(open("guard", O_RDWR), LOCK_EX));
}
WAITER(on_record_lock)
{
    THEN_RETURN(fcntl(open("guard", O_RDWR), F_OFD_SETLKW, &(struct flock){F_WRLCK}));
}
WAITER(on_futex)
{
    THEN_RETURN(syscall(SYS_futex, &doorbell, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0));
}
WAITER(on_message)
{
    long message[2];
    THEN_RETURN(msgrcv(queue, message, sizeof(long), 0, 0));
}
WAITER(on_select)
{
    THEN_RETURN(select(0, NULL, NULL, NULL, &(struct timeval){0, WAIT_US}));
}

WAITER(on_condition)
{
    pthread_mutex_lock(&work_lock);
    while (!finished)
        pthread_cond_wait(&work_arrived, &work_lock);
    THEN_RETURN(pthread_mutex_unlock(&work_lock));
}

WAITER(on_mixed_poll)
{
    struct pollfd watched[] = {{quiet_pipe[0], POLLIN, 0}, {unix_client, POLLIN, 0}};
    THEN_RETURN(poll(watched, 2, WAIT_US / 1000));
}

WAITER(on_epoll)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, client, &event) == 0);
    THEN_RETURN(epoll_wait(epoll, &event, 1, WAIT_US / 1000));
}

WAITER(on_signal)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    THEN_RETURN(sigtimedwait(&signals, NULL, &(struct timespec){0, WAIT_US * 1000L}));
}

static int connect_to(const void *address, socklen_t size)
{
    int descriptor = socket(*(const sa_family_t *)address, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(descriptor >= 0 && connect(descriptor, address, size) == 0);
    return descriptor;
}

static int listen_at(void *address, socklen_t size)
{
    int descriptor = socket(*(sa_family_t *)address, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(descriptor >= 0 && bind(descriptor, address, size) == 0 && listen(descriptor, 4) == 0);
    CHECK(getsockname(descriptor, address, &size) == 0);
    return descriptor;
}

static void start_child(void)
{
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0 && (child = fork()) >= 0);
    if (!child) {
        dup2(ends[1], STDOUT_FILENO);
        execlp("sleep", "sleep", "0.5", NULL);
        _exit(1);
    }
    close(ends[1]);
    from_child = ends[0];
}

SCENARIO(all)
{
    struct sockaddr_in served = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in unvisited = served;
    struct sockaddr_un local = {AF_UNIX, "service.sock"};
    int server = listen_at(&served, sizeof(served));
    int unix_server = listen_at(&local, sizeof(local));
    listener = listen_at(&unvisited, sizeof(unvisited));
    client = connect_to(&served, sizeof(served));
    unix_client = connect_to(&local, sizeof(local));
    printf("%d %d\n", ntohs(served.sin_port), ntohs(unvisited.sin_port));

    int guard = open("guard", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int keyboard;
    start_child();
    CHECK(flock(guard, LOCK_EX) == 0 && mkfifo("fifo", 0600) == 0 && pipe(quiet_pipe) == 0);
    CHECK(fcntl(guard, F_OFD_SETLK, &(struct flock){F_WRLCK}) == 0);
    CHECK(openpty(&keyboard, &terminal, NULL, NULL, NULL) == 0);
    CHECK((queue = msgget(IPC_PRIVATE, 0600)) >= 0);
    sem_init(&tickets, 0, 0);
    pthread_barrier_init(&rendezvous, NULL, 2);
    pthread_mutex_lock(&table_lock);

    void *(*const waiters[])(void *) = {
        on_peer,   on_unix_peer, on_accept,     on_pipe,  on_fifo,   on_terminal,   on_child,
        on_join,   on_semaphore, on_barrier,    on_mutex, on_flock,  on_futex,      on_message,
        on_select, on_condition, on_mixed_poll, on_epoll, on_signal, on_record_lock};
    pthread_t threads[sizeof(waiters) / sizeof(*waiters)];
    CHECK(pthread_create(&sleeper, NULL, on_timer, NULL) == 0);
    for (size_t i = 0; i < sizeof(waiters) / sizeof(*waiters); i++)
        CHECK(pthread_create(&threads[i], NULL, waiters[i], NULL) == 0);
    sleep_us(WAIT_US);

    close(accept(server, NULL, NULL));
    close(accept(unix_server, NULL, NULL));
    connect_to(&unvisited, sizeof(unvisited));
    CHECK(write(open("fifo", O_RDWR), "x", 1) == 1 && write(keyboard, "\n", 1) == 1);
    close(guard);
    msgctl(queue, IPC_RMID, NULL);
    sem_post(&tickets);
    pthread_barrier_wait(&rendezvous);
    pthread_mutex_unlock(&table_lock);
    __atomic_store_n(&doorbell, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &doorbell, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    pthread_mutex_lock(&work_lock);
    finished = 1;
    pthread_cond_signal(&work_arrived);
    pthread_mutex_unlock(&work_lock);
    for (size_t i = 0; i < sizeof(waiters) / sizeof(*waiters); i++)
        pthread_join(threads[i], NULL);
}

__attribute__((noinline)) static void on_sync(int file)
{
    static char block[1 << 16];
    CHECK(pwrite(file, block, sizeof(block), 0) > 0 && fdatasync(file) == 0);
}

__attribute__((noinline)) static void touch_pages(const volatile char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        CHECK(bytes[at] == 0);
}

static void on_fault(int file, size_t size)
{
    CHECK(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    volatile char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    CHECK(bytes != MAP_FAILED && madvise((void *)bytes, size, MADV_RANDOM) == 0);
    touch_pages(bytes, size);
    munmap((void *)bytes, size);
}

SCENARIO(disk)
{
    int file = open("journal.dat", O_RDWR | O_CREAT, 0600);
    int64_t end_ns = read_clock_ns(CLOCK_MONOTONIC) + WAIT_US * 2000L;
    while (read_clock_ns(CLOCK_MONOTONIC) < end_ns) {
        on_sync(file);
        on_fault(file, 1 << 16);
    }
}

SCENARIO(stopped)
{
    CHECK((child = fork()) >= 0);
    if (!child) {
        raise(SIGSTOP);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, WUNTRACED) == child);
    sleep_us(WAIT_US);
    kill(child, SIGCONT);
    CHECK(waitpid(child, NULL, 0) == child);
}

RUN_SCENARIO(NAMED(all), NAMED(disk), NAMED(stopped))
