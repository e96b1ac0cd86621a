#include "session/installation.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int installation_find(const char *name, char path[PATH_MAX], struct error *error)
{
    char wanted[2 * PATH_MAX];
    const char *folder = secure_getenv("SOJOURN_AGENTS");
    if (folder && *folder)
        snprintf(wanted, sizeof(wanted), "%s/%s", folder, name);
    else if (realpath("/proc/self/exe", path))
        snprintf(wanted, sizeof(wanted), "%.*s/" SOJOURN_BIN_TO_LIB "/sojourn/%s",
                 (int)(strrchr(path, '/') - path), path, name);
    else
        return FAIL(error, errno, "cannot read /proc/self/exe: %s; is /proc mounted?",
                    strerror(errno));
    if (!realpath(wanted, path))
        return FAIL(error, errno, "cannot find %s: %s; install Sojourn as a whole", wanted,
                    strerror(errno));
    return 0;
}
