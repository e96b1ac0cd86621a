/*
 * The Boehm-Demers-Weiser collector, and so Guile. Its events come under its own lock. In
 * incremental mode there is no start or end event, and a marking may be abandoned and tried again,
 * so a pause begins at whichever event comes first and a collection counts once its marking ends.
 */
#include "agents/gc/agent.h"

#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum event {
    EVENT_START,
    EVENT_MARK_START,
    EVENT_MARK_END,
    EVENT_RECLAIM_START,
    EVENT_RECLAIM_END,
    EVENT_END,
    EVENT_PRE_STOP_WORLD,
    EVENT_POST_STOP_WORLD,
    EVENT_PRE_START_WORLD,
    EVENT_POST_START_WORLD,
    EVENT_THREAD_SUSPENDED,
};

typedef void collection_callback(enum event event);
typedef void thread_callback(enum event event, void *thread);
typedef int stop_function(void);
typedef int root_filter(const char *path, void *start, size_t size);

#define BOEHM_API(X)                     \
    X(size_t, GC_get_heap_size, (void))  \
    X(size_t, GC_get_free_bytes, (void)) \
    X(size_t, GC_get_bytes_since_gc, (void))

/* What we wrap: to see a collector that is loaded late, a request, and other callbacks. */
#define BOEHM_WRAPPERS(X)                                           \
    X(void, GC_init, (void))                                        \
    X(void, GC_gcollect, (void))                                    \
    X(void, GC_gcollect_and_unmap, (void))                          \
    X(int, GC_try_to_collect, (stop_function *))                    \
    X(void, GC_register_has_static_roots_callback, (root_filter *)) \
    X(void, GC_set_stop_func, (stop_function *))                    \
    X(void, GC_set_on_collection_event, (collection_callback *))    \
    X(collection_callback *, GC_get_on_collection_event, (void))    \
    X(void, GC_set_on_thread_event, (thread_callback *))            \
    X(thread_callback *, GC_get_on_thread_event, (void))

#define DECLARE_WRAPPER(result, name, parameters) EXPORTED result name parameters;
BOEHM_WRAPPERS(DECLARE_WRAPPER)
WEAK unsigned GC_get_version(void);

static struct {
    BOEHM_API(SYMBOL_POINTER)
    BOEHM_WRAPPERS(SYMBOL_POINTER)
} api;

static bool tried;
static bool hooked;
static collection_callback *their_collection_callback;
static thread_callback *their_thread_callback;
static root_filter *their_root_filter;
static struct gc_cycle cycle;
static bool has_stop_function;
static THREAD_LOCAL const char *request;
static THREAD_LOCAL bool trying;

static int64_t used_bytes(void)
{
    return (int64_t)(api.GC_get_heap_size() - api.GC_get_free_bytes());
}

static void begin_pause(void)
{
    if (cycle.paused)
        return;
    sjp_gc_pause_begin(&cycle);
    cycle.label = (struct gc_label){
        "boehm", request ? CAUSE_USER : CAUSE_AUTO, request, ALGORITHM_NON_COPYING, NULL, true};
    cycle.has_memory = true;
    cycle.memory.used_before = used_bytes();
    cycle.memory.allocated = (int64_t)api.GC_get_bytes_since_gc();
}

/* A stop function can end an attempt before its marking, and no event says so. */
static bool may_give_up(void)
{
    return trying || LOAD(has_stop_function);
}

static void on_collection_event(enum event event)
{
    if (event == EVENT_PRE_STOP_WORLD || event == EVENT_MARK_START ||
        (event == EVENT_START && !may_give_up()))
        begin_pause();
    else if (event == EVENT_POST_STOP_WORLD)
        sjp_gc_world_stopped();

    collection_callback *theirs = LOAD(their_collection_callback);
    if (theirs)
        theirs(event);

    if (event == EVENT_MARK_END) {
        cycle.counted = true;
    } else if (event == EVENT_PRE_START_WORLD) {
        sjp_gc_world_resuming();
    } else if (event == EVENT_POST_START_WORLD && !cycle.counted) {
        sjp_gc_pause_end(&cycle, GC_GOES_ON);
    } else if (event == EVENT_RECLAIM_END) {
        cycle.memory.used = used_bytes();
        cycle.memory.free = (int64_t)api.GC_get_free_bytes();
        sjp_gc_pause_end(&cycle, GC_FINISHED);
    }
}

static void on_thread_event(enum event event, void *thread)
{
    enum {
        CLOCK_KIND_BITS = 3
    };
    /* The name of a thread's CPU clock is the only way from a pthread_t to its kernel id. */
    clockid_t clock;
    if (event == EVENT_THREAD_SUSPENDED && pthread_getcpuclockid((pthread_t)thread, &clock) == 0)
        sjp_gc_thread_stopped(~clock >> CLOCK_KIND_BITS);
    thread_callback *theirs = LOAD(their_thread_callback);
    if (theirs)
        theirs(event, thread);
}

/*
 * The collector would scan our libraries' variables, and collect less often for their size. The
 * names are matched more strictly than elsewhere: to leave out another's would free live objects.
 */
static int has_roots(const char *path, void *start, size_t size)
{
    const char *file = path ? strrchr(path, '/') : NULL;
    if (file && (starts_with(file, "/libsojourn.so") || starts_with(file, "/libsojourn-")))
        return false;
    root_filter *theirs = LOAD(their_root_filter);
    return theirs ? theirs(path, start, size) : true;
}

static void attach(const void *caller)
{
    if (__atomic_exchange_n(&tried, true, __ATOMIC_ACQ_REL))
        return;

    unsigned (*get_version)(void) = HIDDEN_SYMBOL(GC_get_version, caller);
    unsigned number = get_version ? get_version() : 0;
    char version[sizeof("65535.255.255")];
    snprintf(version, sizeof(version), "%u.%u.%u", number >> 16, number >> 8 & 0xff, number & 0xff);
#define FIND(result, name, parameters) api.name = HIDDEN_SYMBOL(name, caller);

    BOEHM_API(FIND)
    BOEHM_WRAPPERS(FIND)
#define FOUND(result, name, parameters) api.name &&
    if (agent_version(version) < VERSION(7, 6) || agent_version(version) >= VERSION(9, 0) ||
        !(BOEHM_API(FOUND) api.GC_set_on_collection_event && api.GC_get_on_collection_event)) {
        if (get_version)
            agent_warn_of_version("Boehm GC", version);
        return;
    }

    if (!sjp_gc_attach())
        return;
    their_collection_callback = api.GC_get_on_collection_event();
    api.GC_set_on_collection_event(on_collection_event);
    if (api.GC_set_on_thread_event && api.GC_get_on_thread_event) {
        their_thread_callback = api.GC_get_on_thread_event();
        api.GC_set_on_thread_event(on_thread_event);
    }
    if (api.GC_register_has_static_roots_callback)
        api.GC_register_has_static_roots_callback(has_roots);
    RELEASE(hooked, true);
}

void boehm_attach(void)
{
    if (GC_get_version)
        attach(NULL);
}

/* A plug-in may bring a second collector. */
#define REAL(name) HIDDEN_SYMBOL(name, __builtin_return_address(0))
#define IS_HOOKED(real, name) (ACQUIRE(hooked) && (real) == api.name)

void GC_init(void)
{
    void (*real)(void) = REAL(GC_init);
    if (!real)
        return;
    attach(__builtin_return_address(0));
    real();
}

void GC_gcollect(void)
{
    void (*real)(void) = REAL(GC_gcollect);
    request = "GC_gcollect";
    if (real)
        real();
    request = NULL;
}

void GC_gcollect_and_unmap(void)
{
    void (*real)(void) = REAL(GC_gcollect_and_unmap);
    request = "GC_gcollect_and_unmap";
    if (real)
        real();
    request = NULL;
}

int GC_try_to_collect(stop_function *stop)
{
    int (*real)(stop_function *) = REAL(GC_try_to_collect);
    request = "GC_try_to_collect";
    trying = true;
    int finished = real ? real(stop) : 0;
    trying = false;
    request = NULL;
    return finished;
}

/* No call gives the filter back, so we must be hooked before the program sets one. */
void GC_register_has_static_roots_callback(root_filter *filter)
{
    void (*real)(root_filter *) = REAL(GC_register_has_static_roots_callback);
    if (!real)
        return;
    attach(__builtin_return_address(0));
    if (IS_HOOKED(real, GC_register_has_static_roots_callback))
        STORE(their_root_filter, filter);
    else
        real(filter);
}

void GC_set_stop_func(stop_function *stop)
{
    void (*real)(stop_function *) = REAL(GC_set_stop_func);
    STORE(has_stop_function, true);
    if (real)
        real(stop);
}

void GC_set_on_collection_event(collection_callback *callback)
{
    void (*real)(collection_callback *) = REAL(GC_set_on_collection_event);
    if (IS_HOOKED(real, GC_set_on_collection_event))
        STORE(their_collection_callback, callback);
    else if (real)
        real(callback);
}

collection_callback *GC_get_on_collection_event(void)
{
    collection_callback *(*real)(void) = REAL(GC_get_on_collection_event);
    if (IS_HOOKED(real, GC_get_on_collection_event))
        return LOAD(their_collection_callback);
    return real ? real() : NULL;
}

void GC_set_on_thread_event(thread_callback *callback)
{
    void (*real)(thread_callback *) = REAL(GC_set_on_thread_event);
    if (IS_HOOKED(real, GC_set_on_thread_event))
        STORE(their_thread_callback, callback);
    else if (real)
        real(callback);
}

thread_callback *GC_get_on_thread_event(void)
{
    thread_callback *(*real)(void) = REAL(GC_get_on_thread_event);
    if (IS_HOOKED(real, GC_get_on_thread_event))
        return LOAD(their_thread_callback);
    return real ? real() : NULL;
}
