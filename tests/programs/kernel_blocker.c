/*
 * kernel_blocker MS: one thread waits for a kernel mutex for at least MS milliseconds, and says for
 * how long. With MS of 0 it says who waits, and the wait lasts until the end of the input.
 *
 * A reader holds the mutex of a descriptor's position while it waits for a page that we hold back.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    UNSUPPORTED = 77
};

static int file;
static _Atomic int reader_tid;
static _Atomic int seeker_tid;
static long waited_ns;

static void *read_into(void *page)
{
    reader_tid = gettid();
    return read(file, page, 1) == 1 ? page : NULL;
}

static void *seek(void *unused)
{
    struct timespec before;
    struct timespec after;
    seeker_tid = gettid();
    clock_gettime(CLOCK_MONOTONIC, &before);
    lseek(file, 0, SEEK_SET);
    clock_gettime(CLOCK_MONOTONIC, &after);
    waited_ns = (after.tv_sec - before.tv_sec) * 1000000000L + after.tv_nsec - before.tv_nsec;
    return unused;
}

/* The file names the system call only of a thread that sleeps in one. */
static void await_seeker(void)
{
    for (;; usleep(1000)) {
        char text[64];
        snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", seeker_tid);
        FILE *state = fopen(text, "re");
        long call = state && fgets(text, sizeof(text), state) ? atol(text) : -1;
        if (state)
            fclose(state);
        if (call == SYS_lseek)
            return;
    }
}

int main(int argc, char **argv)
{
    size_t size = getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_register held = {{(size_t)page, size}, UFFDIO_REGISTER_MODE_MISSING};
    if (argc != 2 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) != 0 ||
        ioctl(faults, UFFDIO_REGISTER, &held) != 0)
        return UNSUPPORTED;
    file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    pthread_t reader;
    pthread_t seeker;
    struct uffd_msg fault;
    pthread_create(&reader, NULL, read_into, page);
    if (read(faults, &fault, sizeof(fault)) != sizeof(fault))
        return 1;
    pthread_create(&seeker, NULL, seek, NULL);
    await_seeker();
    usleep(atoi(argv[1]) * 1000);
    if (atoi(argv[1]) == 0) {
        printf("%d %d\n", seeker_tid, reader_tid);
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    }
    ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = held.range});
    pthread_join(reader, NULL);
    pthread_join(seeker, NULL);
    printf("{\"waited_ns\": %ld, \"tid\": %d}\n", waited_ns, seeker_tid);
    return 0;
}
