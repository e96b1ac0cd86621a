/* Has no OpenMP itself. Loads each plugin as Python would; one after "+" goes in globally. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *plugins[8] = {0};
    for (int i = 1; i < argc && i < 8; i++) {
        int global = argv[i][0] == '+';
        plugins[i] = dlopen(argv[i] + global, RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
        if (!plugins[i]) {
            puts(dlerror());
            return 1;
        }
    }
    for (int i = 1; i < argc && i < 8; i++) {
        int (*run_team)(void) = (int (*)(void))dlsym(plugins[i], "run_team");
        printf("%d\n", run_team());
    }
    return dlerror() != NULL;
}
