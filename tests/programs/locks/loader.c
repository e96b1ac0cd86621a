/* Loads each library in turn, calls its `stage`, and unloads it unless KEEP is set. With DEEP
 * they bind to their own dependencies first. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | (getenv("DEEP") ? RTLD_DEEPBIND : RTLD_LOCAL));
        void (*stage)(void) = library ? (void (*)(void))dlsym(library, "stage") : NULL;
        if (!stage) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        stage();
        if (!getenv("KEEP"))
            dlclose(library);
    }
    return 0;
}
