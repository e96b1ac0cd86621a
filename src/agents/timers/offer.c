/*
 * Kokkos and NVTX take a tool only from a variable. Setting those would show in every program, be
 * lost to a job script that sets its own, and make Kokkos warn or abort, by its version. So the
 * environment stays as it is, and getenv gives our library to those two callers alone.
 */
#include "agents/timers/offer.h"

#include "linux/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KOKKOS_OLD "KOKKOS_PROFILE_LIBRARY"
#define KOKKOS_NEW "KOKKOS_TOOLS_LIBS" /* From 3.7 on. */
#define NVTX "NVTX_INJECTION64_PATH"
#define NVTX_ENTRY "InitializeInjectionNvtx"

enum {
    NEARBY_BYTES = 1 << 16
};

static struct offer offer;
static char *(*next_getenv)(const char *name);
static const char *first_argument;
static const char *last_argument;

struct offer *sjp_offer(void)
{
    return &offer;
}

/* Not on first use: allocators call getenv as they start, and dlsym may allocate. */
__attribute__((constructor)) static void prepare(int count, char **arguments)
{
    STORE(next_getenv, (char *(*)(const char *))dlsym(RTLD_NEXT, "getenv"));
    first_argument = count > 0 ? arguments[0] : NULL;
    last_argument = count > 0 ? arguments[count - 1] : NULL;
}

static char *real_value(const char *name)
{
    if (LIKELY(LOAD(next_getenv)))
        return LOAD(next_getenv)(name);

    size_t length = strlen(name);
    for (char **entry = environ; length && entry && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}

bool existing_timers_are_wanted(void)
{
    const char *value = real_value("SOJOURN_EXISTING_TIMERS");
    return !value || strcmp(value, "0") != 0;
}

struct search {
    const char *literal;
    const char *text;
    bool found;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        size_t at = (uintptr_t)search->literal - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || at >= segment->p_filesz)
            continue;

        /* The segment may hold gigabytes of code for GPUs. */
        const char *start = search->literal - at;
        size_t from = at > NEARBY_BYTES ? at - NEARBY_BYTES : 0;
        size_t nearby = min64((int64_t)(segment->p_filesz - from), INT64_C(2) * NEARBY_BYTES);
        size_t length = strlen(search->text);
        search->found = memmem(start + from, nearby, search->text, length) ||
                        memmem(start, segment->p_filesz, search->text, length);
        return true;
    }
    return false;
}

/* Whether `literal` is a constant of a program or library that has `text` among its constants. */
static bool is_beside(const char *literal, const char *text)
{
    struct search search = {literal, text};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

/* NULL if it cannot be read, as after a chroot. */
static char *our_tool(void)
{
    static char path[PATH_MAX] LARGE_TABLE;
    struct loaded_object agent;
    const char *slash = object_find((uintptr_t)&offer, &agent) ? strrchr(agent.path, '/') : NULL;
    static const char file[] = "/libsojourn-timers.so";
    if (!slash || slash - agent.path + sizeof(file) > sizeof(path))
        return NULL;

    /* Threads that come together write the same bytes. */
    memcpy(mempcpy(path, agent.path, slash - agent.path), file, sizeof(file));
    return access(path, R_OK) == 0 ? path : NULL;
}

/* False if it cannot be loaded: the caller should then find that out for itself. */
static bool open_theirs(void **tool, const char *path, size_t length, int flags)
{
    char copy[PATH_MAX];
    if (!length || LOAD(*tool))
        return true;
    snprintf(copy, sizeof(copy), "%.*s", (int)length, path);
    STORE(*tool, dlopen(copy, flags));
    dlerror();
    return LOAD(*tool);
}

/* An older Kokkos aborts if this option and the variable differ. */
static bool has_kokkos_option(void)
{
    static const char option[] = "--kokkos-tools-lib";
    return first_argument && first_argument <= last_argument &&
           memmem(first_argument, last_argument + strlen(last_argument) - first_argument, option,
                  strlen(option));
}

static char *answer_kokkos(const char *name, char *value)
{
    char *ours = offer.kokkos_is_served || has_kokkos_option() ? NULL : our_tool();
    if (!ours || !is_beside(name, "kokkosp_"))
        return value;

    /* A newer one warns of the old variable, and aborts if the two differ: just as it would. */
    bool is_newer = is_beside(name, KOKKOS_NEW);
    const char *old = real_value(KOKKOS_OLD);
    const char *new = is_newer ? real_value(KOKKOS_NEW) : NULL;
    if ((old && new &&strcmp(old, new) != 0) || (is_newer && !old && !strcmp(name, KOKKOS_OLD)))
        return value;

    const char *theirs = new ? new : old ? old : "";
    theirs += strspn(theirs, ";");
    offer.kokkos_is_served = true; /* Its constructors may ask. */
    bool opened =
        open_theirs(&offer.kokkos_tool, theirs, strcspn(theirs, ";"), RTLD_NOW | RTLD_GLOBAL);
    offer.kokkos_is_served = false;
    return opened ? ours : value;
}

/* It may use NVTX itself, or look for its own path. */
static bool is_in_their_nvtx_tool(const char *literal)
{
    void *tool = LOAD(offer.nvtx_tool);
    void *entry = tool ? dlsym(tool, NVTX_ENTRY "2") : NULL;
    struct loaded_object object;
    return entry && object_find((uintptr_t)entry, &object) &&
           (uintptr_t)literal - object.start < object.end - object.start;
}

static char *answer_nvtx(const char *name, char *value)
{
    static __thread bool opening __attribute__((tls_model("initial-exec")));
    char *ours = opening ? NULL : our_tool();
    if (!ours || !is_beside(name, NVTX_ENTRY) || is_in_their_nvtx_tool(name))
        return value;

    /* A tool that is preloaded or linked in is used only if the variable is not set. */
    void *const *linked = dlsym(RTLD_DEFAULT, NVTX_ENTRY "2_fnptr");
    bool has_other = (linked && *linked) || dlsym(RTLD_DEFAULT, NVTX_ENTRY "2Preinject");
    dlerror();
    if (!value)
        return has_other ? NULL : ours;

    opening = true;
    bool opened = open_theirs(&offer.nvtx_tool, value, strlen(value), RTLD_LAZY);
    opening = false;
    return opened ? ours : value;
}

static NEVER_INLINE char *answer(const char *name, char *value)
{
    bool is_kokkos = strcmp(name, KOKKOS_OLD) == 0 || strcmp(name, KOKKOS_NEW) == 0;
    if ((!is_kokkos && strcmp(name, NVTX) != 0) || !existing_timers_are_wanted())
        return value;

    int saved_errno = errno;
    value = is_kokkos ? answer_kokkos(name, value) : answer_nvtx(name, value);
    errno = saved_errno;
    return value;
}

EXPORTED char *getenv(const char *name)
{
    char *value = real_value(name);
    return UNLIKELY(*name == KOKKOS_OLD[0] || *name == NVTX[0]) ? answer(name, value) : value;
}
