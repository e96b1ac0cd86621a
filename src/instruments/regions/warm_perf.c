#include "instruments/regions/warm_perf.h"

#include "base/file.h"
#include "linux/preload.h"
#include "linux/switches.h"

#include <string.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 64 << 10
};

/* The names of a program's libraries lie near its start. A wrong guess costs only the 15 ms. */
static bool seems_linked(const char *program)
{
    static const char name[] = "libsojourn";
    char found[PRELOAD_PATH_BYTES];
    program = preload_search_path(program, found);
    char head[HEAD_BYTES];
    ssize_t size =
        program && access(program, X_OK) == 0 ? file_read(program, head, sizeof(head)) : 0;
    return size > 0 && memmem(head, size, name, strlen(name));
}

static int prepare(void *context, struct session *session, struct error *error)
{
    (void)error;
    if (seems_linked(session->launch.argv[0]))
        *(void **)context = switches_map();
    return 0;
}

static void release(void *context)
{
    if (*(void **)context)
        switches_unmap(*(void **)context);
}

struct instrument warm_perf_instrument(void **page)
{
    return (struct instrument){.context = (void *)page, .prepare = prepare, .release = release};
}
