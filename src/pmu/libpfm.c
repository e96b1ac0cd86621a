/* The makers' own names for events. libpfm4 is loaded only when no other name fits. */
#include "pmu/names.h"
#include "pmu/resolve.h"

#ifdef SOJOURN_HAS_LIBPFM

#include "base/file.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib.h>
#include <pthread.h>
#include <string.h>

/* pfm_perf_encode_arg_t, whose header brings a second copy of the kernel's definitions. */
struct encoding {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int index;
    int cpu;
    int flags;
    int padding;
};

#define FUNCTIONS(X)         \
    X(initialize)            \
    X(strerror)              \
    X(get_os_event_encoding) \
    X(get_pmu_info)          \
    X(get_event_info)        \
    X(get_event_attr_info)   \
    X(get_event_next)

static struct {
#define MEMBER(name) __typeof__(pfm_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    FUNCTIONS(MEMBER)
    const char *problem;
} pfm;

static void load(void)
{
    pfm.problem = "libpfm.so.4 cannot be loaded; install libpfm4";
    void *library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);
    bool complete = library;
#define FIND(name) complete = complete && (pfm.name = dlsym(library, "pfm_" #name));
    FUNCTIONS(FIND)
    if (complete)
        pfm.problem = pfm.initialize() == PFM_SUCCESS ? NULL : "libpfm4 does not know this CPU";
}

const char *libpfm_problem(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return pfm.problem;
}

struct owner {
    uint32_t type;
    char pmu[PMU_NAME_BYTES];
};

static int take_if_owner(void *context, const char *pmu)
{
    struct owner *owner = context;
    if (file_read_integer(sysfs_pmu_path(pmu, "type").text) != owner->type)
        return 0;
    text_copy(owner->pmu, sizeof(owner->pmu), pmu);
    return 1;
}

int resolve_by_libpfm(struct resolution *resolution, const char *name)
{
    if (libpfm_problem())
        return 0;
    struct perf_event_attr attributes = {.size = sizeof(attributes)};
    struct encoding encoding = {&attributes, .size = sizeof(encoding)};
    int code = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT,
                                         &encoding);
    if (code == PFM_ERR_NOTFOUND || code == PFM_ERR_INVAL || code == PFM_ERR_ATTR)
        return 0;
    if (code != PFM_SUCCESS)
        return FAIL(resolution->error, EINVAL, "libpfm4 refuses '%s': %s", name,
                    pfm.strerror(code));

    struct pmu_event event;
    struct owner owner = {attributes.type};
    if (!sysfs_each_pmu(take_if_owner, &owner) ||
        event_begin_on(&event, resolution, owner.pmu) < 0) {
        event_begin(&event, resolution, "cpu");
        event.on_core = true;
    }

    event.attributes.type = attributes.type;
    event.attributes.config = attributes.config;
    event.attributes.config1 = attributes.config1;
    event.attributes.config2 = attributes.config2;
    event.attributes.exclude_user = attributes.exclude_user;
    event.attributes.exclude_kernel = attributes.exclude_kernel;
    event.modes_given = attributes.exclude_user || attributes.exclude_kernel;
    return event_emit(&event, resolution);
}

static int visit_masks(const char *pmu, int index, name_visitor *visit, void *context)
{
    pfm_event_info_t event = {.size = sizeof(event)};
    if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return 0;

    char name[EVENT_NAME_BYTES];
    int masks = 0;
    int result = 0;
    for (int i = 0; i < event.nattrs && !result; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        masks++;
        snprintf(name, sizeof(name), "%s::%s:%s", pmu, event.name, mask.name);
        result = visit(context, name);
    }
    snprintf(name, sizeof(name), "%s::%s", pmu, event.name);
    return masks ? result : visit(context, name);
}

int libpfm_each(name_visitor *visit, void *context)
{
    int result = 0;
    for (int number = 0; number < PFM_PMU_MAX && !result && !libpfm_problem(); number++) {
        pfm_pmu_info_t pmu = {.size = sizeof(pmu)};
        if (pfm.get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index >= 0 && !result; index = pfm.get_event_next(index))
            result = visit_masks(pmu.name, index, visit, context);
    }
    return result;
}

#else

const char *libpfm_problem(void)
{
    return "Sojourn was built without libpfm4-dev";
}

int resolve_by_libpfm(struct resolution *resolution, const char *name)
{
    (void)resolution;
    (void)name;
    return 0;
}

int libpfm_each(name_visitor *visit, void *context)
{
    (void)visit;
    (void)context;
    return 0;
}

#endif
