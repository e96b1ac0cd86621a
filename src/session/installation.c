#include "session/installation.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int installation_find(const char *name, char path[PATH_MAX], struct error *error)
{
    char wanted[2 * PATH_MAX];
    const char *folder = secure_getenv("SOJOURN_AGENTS");
    if (folder && *folder) {
        snprintf(wanted, sizeof(wanted), "%s/%s", folder, name);
    } else {
        ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
        if (length < 0)
            return FAIL(error, errno, "cannot read /proc/self/exe: %s; is /proc mounted?",
                        strerror(errno));
        while (length > 0 && path[length - 1] != '/')
            length--;
        snprintf(wanted, sizeof(wanted), "%.*s" SOJOURN_BIN_TO_LIB "/sojourn/%s", (int)length, path,
                 name);
    }

    if (!realpath(wanted, path))
        return FAIL(error, errno, "cannot find %s: %s; install Sojourn as a whole", wanted,
                    strerror(errno));
    return 0;
}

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
