#include "instruments/wall/running/late_samples.h"

#include "base/mpi_functions.h"

#include <string.h>

static bool is_in(const struct raw_frame *frame, const char *library)
{
    const char *path = stacks_module(frame);
    return path && strncmp(basename(path), library, strlen(library)) == 0;
}

static bool mentions(const char *symbol, const char *part)
{
    return symbol && strstr(symbol, part);
}

/* Whether the thread was in the OpenMP runtime, and not there to start or fetch work. */
static bool waits_in_openmp(const struct walk *walk)
{
    bool found = false;
    for (const struct raw_frame *frame = walk->frames; frame < walk->frames + walk->count;
         frame++) {
        if (is_in(frame, "libc.") || is_in(frame, "libsojourn"))
            continue;
        if (!is_in(frame, "libgomp") && !is_in(frame, "libomp") && !is_in(frame, "libiomp"))
            break;

        const char *symbol = stacks_symbol(frame);
        if (mentions(symbol, "_next") || mentions(symbol, "_start") ||
            mentions(symbol, "omp_get") || mentions(symbol, "_lock") ||
            mentions(symbol, "_critical"))
            return false;
        found = true;
    }
    return found;
}

/* The outermost call: by the name of our wrapper, or of the library's function. */
static enum mpi_function find_mpi_call(const struct walk *walk, enum mpi_function now)
{
    bool in_library = false;
    for (size_t i = walk->count; i-- > 0;) {
        bool is_library = is_in(&walk->frames[i], "libmpi");
        const char *symbol = is_library || is_in(&walk->frames[i], "libsojourn")
                                 ? stacks_symbol(&walk->frames[i])
                                 : NULL;
        enum mpi_function function = mpi_function_named(symbol ? strstr(symbol, "MPI_") : NULL);
        if (function)
            return function;
        in_library |= is_library;
    }
    return in_library ? now : FUNCTION_NONE;
}

void activity_date_back(struct thread_activity *activity, int64_t at_ns, const struct walk *walk)
{
    if (!activity->barrier || activity->barrier_ns > at_ns)
        activity->barrier =
            activity->team_barrier && waits_in_openmp(walk) ? activity->team_barrier : 0;
    if (activity->mpi_site)
        activity->mpi_function = find_mpi_call(walk, activity->mpi_function);
}
