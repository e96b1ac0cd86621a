#include "base/meter_paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const char *folder_or(const char *usual)
{
    const char *folder = secure_getenv("SOJOURN_METER_DIR");
    return folder && *folder ? folder : usual;
}

const char *meter_socket_folder(void)
{
    return folder_or("/run/sojourn");
}

const char *meter_history_folder(void)
{
    return folder_or("/var/lib/sojourn");
}

static bool join(char *path, size_t size, const char *folder, const char *name)
{
    if (strlen(folder) + strlen(name) >= size)
        return false;
    stpcpy(stpcpy(path, folder), name);
    return true;
}

bool meter_socket_address(struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return join(address->sun_path, sizeof(address->sun_path), meter_socket_folder(), "/meter.sock");
}

bool meter_history_path(char path[PATH_MAX])
{
    return join(path, PATH_MAX, meter_history_folder(), "/history.db");
}
