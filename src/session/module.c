#include "session/module.h"

#include "session/installation.h"

#include <dlfcn.h>
#include <stdio.h>

const void *module_load(const char *name, const char *symbol, struct error *error)
{
    char file[NAME_MAX];
    char path[PATH_MAX];
    snprintf(file, sizeof(file), "libsojourn-%s.so", name);
    if (installation_find(file, path, error) < 0) {
        error_format(error, "this Sojourn was built without %s; `sojourn doctor` says why", file);
        return NULL;
    }

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *address = module ? dlsym(module, symbol) : NULL;
    if (!address)
        error_format(error, "cannot load %s: %s", file, dlerror());
    return address;
}
