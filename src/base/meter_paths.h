/* Where the background meter keeps its files. These use no heap. */
#pragma once

#include "base/macros.h"

#include <limits.h>
#include <sys/un.h>

/* SOJOURN_METER_DIR, or else the system's folder for each. */
const char *meter_socket_folder(void);
const char *meter_history_folder(void);

/* Each is false if the path does not fit. */
bool meter_socket_address(struct sockaddr_un *address);
bool meter_history_path(char path[PATH_MAX]);
