/* Changing what a running JVM logs, through the socket that jcmd uses. */
#pragma once

#include "base/error.h"

/* `path` is as the JVM sees it. */
int jvm_start_log(int64_t pid, const char *path, struct error *error);
int jvm_stop_log(int64_t pid, const char *path, struct error *error);
