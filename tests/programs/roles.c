/* Threads of one name that do different things, and children that set their titles. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int ends[2];

static void *drain(void *result)
{
    char byte;
    return read(ends[0], &byte, 1) == 0 ? NULL : result;
}

static void *doze(void *result)
{
    return sleep(1) == 0 ? NULL : result;
}

int main(int argc, char **argv)
{
    static const char *const titles[] = {"roles: writer", "roles: reader 1", "roles: reader 2"};
    for (int i = 0; argc == 1 && i < 3; i++) {
        if (fork() == 0) {
            usleep(50000);
            strncpy(argv[0], titles[i], strlen(argv[0]));
            sleep(1);
            return 0;
        }
    }

    pthread_t threads[3];
    if (pipe(ends) != 0)
        return 1;
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, i ? drain : doze, argv);

    while (wait(NULL) > 0)
        continue;
    close(ends[1]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
