/* A steady load: takes page faults until it is ended. */
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 64
};

int main(void)
{
    long page = sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    do {
        for (long i = 0; i < PAGES; i++)
            memory[i * page] = 1;
    } while (madvise((void *)memory, PAGES * page, MADV_DONTNEED) == 0);
    return 1;
}
