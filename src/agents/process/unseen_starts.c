/* Keeps our libraries from children whose start the exec wrappers will not see. */
#include "agents/interpose.h"
#include "agents/process/go.h"
#include "linux/preload.h"
#include "runtime/guards/guards.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

DEFINE_NEXT(system)
DEFINE_NEXT(popen)

/* Go starts children without libc, and with the environment that the kernel gave it. */
__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    int saved_errno = errno;
    if (go_is_this_program()) {
        preload_withdraw(argv + argc + 1);
        preload_withdraw(environ);
    }
    errno = saved_errno;
}

/* libc starts the shell by an inner call. What is out of reach now is so for good. */
static void prepare_for_shell(void)
{
    int saved_errno = errno;
    const char *setting = preload_find_setting(environ);
    if (setting && !(sjp_may_call_kernel() && preload_is_readable(setting) &&
                     preload_suits(setting, "/bin/sh", false)))
        preload_withdraw(environ);
    errno = saved_errno;
}

EXPORTED int system(const char *command)
{
    prepare_for_shell();
    return next_system()(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    prepare_for_shell();
    return next_popen()(command, mode);
}
