/* Closes the process's account at exit. */
#include "agents/interpose.h"
#include "runtime/private.h"

#include <stdlib.h>
#include <unistd.h>

DEFINE_NEXT(_exit)

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    sjp_process_ending(ENDING_EXIT, status & 0xff);
}

__attribute__((constructor)) static void prepare(void)
{
    /* Registered this early, it runs after the program's own handlers and destructors. */
    on_exit(on_process_exit, NULL);
    /* It is called after fork and in signal handlers, where the loader's lock may be held. */
    next__exit();
}

EXPORTED void _exit(int status)
{
    on_process_exit(status, NULL);
    next__exit()(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
