/* Does not link the library itself: a plugin brings it in, and is unloaded twice. */
#include "support/scenario.h"

#include <dlfcn.h>
#include <pthread.h>

static void *use_plugin(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    void (*work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");
    work();
    work();
    CHECK(dlclose(plugin) == 0);
    CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(argc == 2 && pthread_create(&thread, NULL, use_plugin, argv[1]) == 0);
    pthread_join(thread, NULL);
    use_plugin(argv[1]);
    return 0;
}
