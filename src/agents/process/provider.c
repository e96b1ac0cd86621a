#include "agents/process/provider.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

enum {
    BINDINGS = 4096,
    PROBES = 32,
};

static struct binding {
    const void *caller;
    void *definition;
} bindings[BINDINGS] LARGE_TABLE;

/* A loaded object, by an address in it or else by its place in the order of loading. */
struct object {
    uintptr_t address;
    int64_t place;
    const char *path; /* NULL if there is none. */
    int64_t passed;
};

static int64_t objects_at_start;

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object *object = context;
    bool found = !object->address && object->passed == object->place;
    for (int i = 0; object->address && i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        found |= header->p_type == PT_LOAD &&
                 object->address - info->dlpi_addr - header->p_vaddr < header->p_memsz;
    }
    object->passed += !found;
    object->path = found ? info->dlpi_name : NULL;
    return found;
}

static struct object find_object(const void *address, int64_t place)
{
    struct object object = {(uintptr_t)address, place};
    dl_iterate_phdr(visit, &object);
    object.place = object.passed;
    return object;
}

__attribute__((constructor)) static void count_objects(void)
{
    objects_at_start = find_object(NULL, UNKNOWN).passed;
}

/* In an object and what it depends on. */
static void *find_in(const char *path, const char *name)
{
    void *handle = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *definition = dlsym(handle, name);
    dlclose(handle);
    bool ours = definition && find_object(definition, 0).place == find_object(bindings, 0).place;
    return ours ? NULL : definition;
}

static void *look_up(struct provider *provider, const void *caller)
{
    void *global = dlsym(RTLD_NEXT, provider->name);
    int64_t global_place = global ? find_object(global, 0).place : INT64_MAX;
    if (global_place < objects_at_start) {
        STORE(provider->for_all, global);
        return global;
    }
    /* The caller's other symbols were bound when it was loaded, to what there was then. */
    struct object object = find_object(caller, 0);
    void *definition = global_place < object.place ? NULL : find_in(object.path, provider->name);
    definition = definition ? definition : global;
    /* One that was linked without the library leans on another that was loaded with it. */
    for (int64_t place = 0; !definition && (object = find_object(NULL, place)).path; place++)
        definition = find_in(object.path, provider->name);
    /* What is remembered must stay loaded. */
    if (definition)
        dlopen(find_object(definition, 0).path, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return definition;
}

static struct binding *claim_binding(const void *caller)
{
    for (size_t probe = 0, at = hash_pair((uintptr_t)caller, 0); probe < PROBES; probe++, at++) {
        struct binding *binding = &bindings[at % BINDINGS];
        const void *owner = LOAD(binding->caller);
        if (!owner && __atomic_compare_exchange_n(&binding->caller, &owner, caller, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return binding;
        if (owner == caller)
            return binding;
    }
    return NULL;
}

void *provider_find(struct provider *provider, const void *caller)
{
    void *definition = LOAD(provider->for_all);
    if (LIKELY(definition))
        return definition;
    /* The provider is part of the key, as another library may come to lie at the same address. */
    struct binding *binding =
        claim_binding((const void *)hash_pair((uintptr_t)caller, (uintptr_t)provider));
    definition = binding ? LOAD(binding->definition) : NULL;
    if (definition)
        return definition;
    int saved_errno = errno;
    definition = look_up(provider, caller);
    errno = saved_errno;
    if (binding)
        STORE(binding->definition, definition);
    return definition;
}
