/* Under `sojourn`, dlsym is the GC agent's: it must pass on its arguments and its caller. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char *owner(void *symbol)
{
    Dl_info place;
    if (!symbol || !dladdr(symbol, &place))
        return dlerror() ? "nobody" : "nobody, without an error";
    return strstr(place.dli_fname, "libsojourn") ? "sojourn" : "libc";
}

int main(void)
{
    printf("dlsym: %s\n", owner(dlsym(RTLD_DEFAULT, "dlsym")));
    /* If the agent seemed to be the caller, the search would begin after it. */
    printf("next execve: %s\n", owner(dlsym(RTLD_NEXT, "execve")));
    printf("execve in libc: %s\n", owner(dlsym(dlopen("libc.so.6", RTLD_LAZY), "execve")));
    printf("JVM: %s\n", owner(dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM")));
    return 0;
}
