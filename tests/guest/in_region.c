/* Runs a command inside a region. */
#include <sojourn.h>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    SJ_SCOPE("command");
    pid_t child;
    int status;
    return argc < 2 || posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) != 0 ||
           waitpid(child, &status, 0) != child || status != 0;
}
