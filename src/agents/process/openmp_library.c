#include "agents/process/openmp.h"

#include "agents/process/provider.h"
#include "base/hash.h"
#include "linux/object.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    CALLERS = 512
};

struct library {
    struct openmp openmp;
    struct library *next;
};

__thread struct openmp *openmp_of_team __attribute__((tls_model("initial-exec")));

static struct library *libraries;
static struct openmp *for_all;
static uintptr_t callers[CALLERS] LARGE_TABLE;
static struct openmp *bindings[CALLERS] LARGE_TABLE;

/* A lone thread waits for nothing, and always gets its lock. */
int openmp_missing(void)
{
    return 1;
}

static void *find(struct provider *provider, uintptr_t caller)
{
    void *definition = provider_find(provider, (const void *)caller);
    return definition ? definition : (void *)openmp_missing;
}

static bool in_one_object(const void *one, const void *other)
{
    struct loaded_object object;
    return object_find((uintptr_t)one, &object) &&
           (uintptr_t)other - object.start < object.end - object.start;
}

/* Returns whether the library was there from the program's start, and so serves every caller. */
static bool fill(struct openmp *openmp, uintptr_t caller)
{
#define OPENMP_FIND(result, name, parameters)            \
    static struct provider provider_of_##name = {#name}; \
    openmp->name = find(&provider_of_##name, caller);
    OPENMP_FUNCTIONS(OPENMP_FIND)
    OPENMP_FIND(int, omp_get_num_threads, (void))
#undef OPENMP_FIND
    static struct provider only_in_gnu = {"GOACC_data_end"};
    openmp->is_gnu = in_one_object(openmp->GOMP_barrier, find(&only_in_gnu, caller));
    return LOAD(provider_of_GOMP_barrier.for_all);
}

/* Callers of one library must share its turnstiles. */
static struct openmp *keep(const struct openmp *found)
{
    static struct library spare; /* The first needs no memory. */
    static bool spare_taken;
    struct library *added = NULL;
    struct library *first = ACQUIRE(libraries);
    do {
        for (struct library *library = first; library; library = library->next) {
            if (library->openmp.GOMP_barrier == found->GOMP_barrier)
                return &library->openmp;
        }
        if (!added && !__atomic_exchange_n(&spare_taken, true, __ATOMIC_RELAXED))
            added = &spare;
        if (!added)
            added = mmap(NULL, sizeof(*added), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                         -1, 0);
        if (added == MAP_FAILED)
            return &spare.openmp;
        *added = (struct library){*found, first};
    } while (!__atomic_compare_exchange_n(&libraries, &first, added, false, __ATOMIC_RELEASE,
                                          __ATOMIC_ACQUIRE));
    return &added->openmp;
}

/*
 * All of a library's functions are found at once, by the thread that starts its first section. A
 * worker that asked the loader could wait for ever, if the section runs in a constructor.
 */
struct openmp *openmp_for(uintptr_t caller)
{
    struct openmp *openmp = ACQUIRE(for_all);
    if (LIKELY(openmp))
        return openmp;

    struct loaded_object object = {0};
    object_find(caller, &object);
    if (openmp_of_team && (uintptr_t)bindings - object.start < object.end - object.start)
        return openmp_of_team;

    size_t slot = claim_slot(callers, CALLERS, hash_pair(object.start, object.end) | 1);
    openmp = slot < CALLERS ? ACQUIRE(bindings[slot]) : NULL;
    if (openmp)
        return openmp;

    int saved_errno = errno;
    struct openmp found = {0};
    bool serves_all = fill(&found, caller);
    openmp = keep(&found);
    if (serves_all)
        RELEASE(for_all, openmp);
    else if (slot < CALLERS)
        RELEASE(bindings[slot], openmp);
    errno = saved_errno;
    return openmp;
}
