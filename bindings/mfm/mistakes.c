#include "mfm.h"

#include "base/job.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>

enum {
    MESSAGE_LIMIT = 50,
    NAME_WIDTH = 200,
    DETAIL_BYTES = 512,
    LINE_BYTES = 2048,
};

static uint64_t reported[MESSAGE_LIMIT];
static bool overflowed;
static int64_t unreported;

/* Its place among those reported if it is new, MESSAGE_LIMIT if there is no room, else -1. */
static int remember(uint64_t key)
{
    for (int i = 0; i < MESSAGE_LIMIT; i++) {
        uint64_t found = LOAD(reported[i]);
        if (!found && __atomic_compare_exchange_n(&reported[i], &found, key, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return i;
        if (found == key)
            return -1;
    }
    return MESSAGE_LIMIT;
}

/* In one write, so that the lines of threads and ranks do not mix. */
static void report(const char *function, const char *name, const char *detail)
{
    char line[LINE_BYTES] = "";
    FILE *stream = fmemopen(line, sizeof(line) - 1, "w");
    if (!stream)
        return;
    fputs("sojourn: ", stream);
    if (known(job_rank()))
        fprintf(stream, "rank %s: ", format_integer(job_rank()).text);
    fprintf(stream, "error in %s", function);
    if (name) {
        fputs("('", stream);
        text_print(stream, name, NAME_WIDTH);
        fputs("')", stream);
    }
    fprintf(stream, ": %s\n", detail);
    fclose(stream);
    fputs(line, stderr);
    fflush(stderr);
}

int mfm_mistake(int code, const char *function, const char *name, const char *format, ...)
{
    int saved_errno = errno;
    char detail[DETAIL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    uint64_t key =
        hash_pair(hash_bytes(detail, strlen(detail)), hash_bytes(function, strlen(function)));
    int place = remember(hash_pair(key, name ? hash_bytes(name, strlen(name)) : 0) | 1);
    if (place >= 0 && place < MESSAGE_LIMIT)
        report(function, name, detail);
    else
        __atomic_fetch_add(&unreported, 1, __ATOMIC_RELAXED);
    if (place == MESSAGE_LIMIT && !__atomic_exchange_n(&overflowed, true, __ATOMIC_RELAXED))
        fprintf(stderr, "sojourn: after %d different timer errors, no more are shown\n",
                MESSAGE_LIMIT);
    errno = saved_errno;
    return -code;
}

int64_t mfm_unreported_mistakes(void)
{
    return LOAD(unreported);
}
