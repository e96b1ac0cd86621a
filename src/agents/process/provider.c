#include "agents/process/provider.h"

#include "base/hash.h"
#include "linux/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>

enum {
    BINDINGS = 4096,
    PROBES = 256,
};

static uintptr_t callers[BINDINGS] LARGE_TABLE;
static void *definitions[BINDINGS] LARGE_TABLE;

/* Goes through the objects in their order of loading, up to a path or a position. */
struct walk {
    const char *path; /* The loader's own pointer. */
    int64_t position;
    int64_t passed;
};

static int64_t objects_at_start;

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct walk *walk = context;
    if (info->dlpi_name == walk->path || walk->passed == walk->position) {
        walk->path = info->dlpi_name;
        return true;
    }
    walk->passed++;
    return false;
}

/* For a path that is not loaded, the number of objects. */
static int64_t position_of(const char *path)
{
    struct walk walk = {path, UNKNOWN};
    dl_iterate_phdr(visit, &walk);
    return walk.passed;
}

/* NULL past the last. */
static const char *path_at(int64_t position)
{
    struct walk walk = {NULL, position};
    dl_iterate_phdr(visit, &walk);
    return walk.path;
}

static const char *path_of(const void *address)
{
    struct loaded_object object;
    return address && object_find((uintptr_t)address, &object) ? object.path : NULL;
}

__attribute__((constructor)) static void count_objects(void)
{
    objects_at_start = position_of(NULL);
}

/* In an object and what it depends on. */
static void *find_in(const char *path, const char *name)
{
    void *handle = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *definition = dlsym(handle, name);
    dlclose(handle);
    return path_of(definition) == path_of(&objects_at_start) ? NULL : definition;
}

static void *look_up(struct provider *provider, const void *caller)
{
    const char *name = provider->name;
    void *global = dlsym(RTLD_NEXT, name);
    int64_t global_position = position_of(path_of(global));
    if (global_position < objects_at_start) {
        STORE(provider->for_all, global);
        return global;
    }

    /* The caller's other symbols were bound when it was loaded, to what there was then. */
    const char *path = path_of(caller);
    void *definition = global_position < position_of(path) ? NULL : find_in(path, name);
    definition = definition ? definition : global;

    /* One that was linked without the library leans on another that was loaded with it. */
    for (int64_t position = 0; !definition && (path = path_at(position)); position++)
        definition = find_in(path, name);

    /* What is remembered must stay loaded. */
    if (definition)
        dlopen(path_of(definition), RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return definition;
}

size_t claim_slot(uintptr_t *keys, size_t count, uintptr_t key)
{
    for (size_t probe = 0, first = hash_pair(key, 0) % count; probe < PROBES; probe++) {
        size_t slot = (first + probe) % count;
        uintptr_t owner = LOAD(keys[slot]);
        if (!owner && __atomic_compare_exchange_n(&keys[slot], &owner, key, false, __ATOMIC_RELAXED,
                                                  __ATOMIC_RELAXED))
            return slot;
        if (owner == key)
            return slot;
    }
    return count;
}

void *provider_find(struct provider *provider, const void *caller)
{
    void *definition = LOAD(provider->for_all);
    if (LIKELY(definition))
        return definition;

    size_t slot =
        claim_slot(callers, BINDINGS, hash_pair((uintptr_t)caller, (uintptr_t)provider) | 1);
    definition = slot < BINDINGS ? LOAD(definitions[slot]) : NULL;
    if (definition)
        return definition;

    int saved_errno = errno;
    definition = look_up(provider, caller);
    errno = saved_errno;
    if (slot < BINDINGS)
        STORE(definitions[slot], definition);
    return definition;
}

bool map_table(void *table, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    if (!__sync_bool_compare_and_swap((void **)table, NULL, memory))
        munmap(memory, bytes);
    return true;
}
