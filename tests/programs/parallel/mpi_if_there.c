/* Uses MPI only if it has been linked with it. With an argument, runs that library's main. */
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
    printf("MPI is %s\n", MPI_Init || dlsym(RTLD_DEFAULT, "PMPI_Init") ? "there" : "absent");
    if (argc < 2)
        return 0;
    int (*run)(int, char **) = dlsym(dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL), "main");
    return run(argc - 1, argv + 1);
}
