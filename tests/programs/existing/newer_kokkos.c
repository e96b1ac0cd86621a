/* How Kokkos chooses its tool from 3.7 on, which is newer than Debian 12's. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    const char *old = getenv("KOKKOS_PROFILE_LIBRARY");
    if (old)
        fputs("KOKKOS_PROFILE_LIBRARY is deprecated\n", stderr);
    const char *new = getenv("KOKKOS_TOOLS_LIBS");
    if (old && new &&strcmp(old, new) != 0)
        return 3;
    if (!old && !new)
        return 0;

    char *list = strdup(new ? new : old);
    void *tool = dlopen(strtok(list, ";"), RTLD_NOW | RTLD_GLOBAL);
    free(list);
    void (*init)(int, long, int, void *) = dlsym(tool, "kokkosp_init_library");
    void (*push)(const char *) = dlsym(tool, "kokkosp_push_profile_region");
    void (*pop)(void) = dlsym(tool, "kokkosp_pop_profile_region");
    init(0, 0, 0, NULL);
    push("step");
    if (pop)
        pop();
    return 0;
}
