/* Times that the caller measured. They have no start, end or breakdown, so they are no regions. */
#include "private.h"

#include "base/map.h"
#include "base/pool.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_SECONDS 9e9 /* What 64 bits of nanoseconds hold. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gptl_paths given;
static struct map places; /* By thread and name. */
static struct pool names;

static int add(const char *name, int64_t ns, int calls)
{
    int64_t tid = syscall(SYS_gettid);
    name = pool_intern(&names, name, SIZE_MAX);
    struct gptl_path fresh = {tid, INT64_MAX / 2 + (int64_t)given.count, name, .min_ns = UNKNOWN,
                              .max_ns = UNKNOWN};
    int64_t place = name ? ARRAY_INTERN(&given, &places, tid, (uintptr_t)name, fresh) : UNKNOWN;
    if (!known(place))
        return -ENOMEM;

    struct gptl_path *path = &given.items[place];
    path->calls += calls;
    path->wall_ns = add_known(path->wall_ns, ns);
    if (calls) {
        path->min_ns = min64(known_or(path->min_ns, INT64_MAX), ns / calls);
        path->max_ns = max64(path->max_ns, ns / calls);
    }
    return 0;
}

int gptl_give(const char *name, double seconds, int calls)
{
    static const char function[] = "GPTLstartstop_val";
    if (!gptl_settings.initialized || LOAD(gptl_settings.disabled))
        return 0;
    if (!*name)
        return gptl_fail(function, "the name is empty");
    if (!(seconds >= 0 && seconds < LONGEST_SECONDS) || calls < 0)
        return gptl_fail(function, "'%s' cannot have %d calls in %g s", name, calls, seconds);

    pthread_mutex_lock(&lock);
    int result = add(name, (int64_t)(seconds * NS_PER_S + 0.5), calls);
    pthread_mutex_unlock(&lock);
    return result == 0 ? 0 : gptl_fail(function, "out of memory");
}

int GPTLstartstop_val(const char *name, double seconds)
{
    return gptl_give(gptl_full_name(name, name ? strlen(name) : 0).text, seconds, 1);
}

int gptl_given_paths(const char *name, gptl_paths *paths)
{
    int result = 0;
    pthread_mutex_lock(&lock);
    FOR_EACH(path, &given) {
        if ((!name || strcmp(name, path->name) == 0) && !ARRAY_APPEND(paths, *path))
            result = -ENOMEM;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

void gptl_given_forget(const char *name)
{
    pthread_mutex_lock(&lock);
    FOR_EACH(path, &given) {
        if (!name || strcmp(name, path->name) == 0) {
            path->calls = path->wall_ns = 0;
            path->min_ns = path->max_ns = UNKNOWN;
        }
    }
    pthread_mutex_unlock(&lock);
}
