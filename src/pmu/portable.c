/*
 * Portable names. x86 encodings are listed by model, so that no library is loaded into a measured
 * program for them; tests hold them against libpfm4. Arm's architecture names its events, and the
 * kernel lists in sysfs just those that the core has.
 */
#include "base/file.h"
#include "base/text.h"
#include "pmu/names.h"
#include "pmu/resolve.h"

#include <string.h>

/* Each model goes by the kernel's name for it (caps/pmu_name) and by libpfm4's. */
#define SANDY_BRIDGE " sandybridge snb snb_ep "
#define IVY_BRIDGE " ivybridge ivb ivb_ep "
#define HASWELL " haswell hsw hsw_ep "
#define BROADWELL " broadwell bdw bdw_ep "
#define SKYLAKE_ON                                                                 \
    " skylake skl skx clx icelake icl icx sapphire_rapids spr granite_rapids gnr " \
    "alderlake_hybrid adl_glc meteorlake_hybrid "
#define ZEN_1_2 " amd_0017 amd64_fam17h amd64_fam17h_zen1 amd64_fam17h_zen2 "
#define ZEN_3_4 " amd_0019 amd64_fam19h_zen3 amd64_fam19h_zen4 "
#define ZEN_5 " amd_001A amd64_fam1ah_zen5 "
#define ZEN ZEN_1_2 ZEN_3_4 ZEN_5

struct encoding {
    const char *models;
    uint64_t config;
    const char *missing; /* Instead of `config`, where the nearest event would mislead. */
};

static const struct portable {
    const char *name;
    const char *meaning;
    const char *arm_name;
    struct encoding x86[5];
} portables[] = {
    {"l1d-misses",
     "lines that the level 1 data cache had to fetch",
     "l1d_cache_refill",
     {{SANDY_BRIDGE IVY_BRIDGE HASWELL BROADWELL SKYLAKE_ON, 0x0151},
      {ZEN_1_2, 0xc860},
      {ZEN_3_4, 0xe860},
      {ZEN_5, 0xe060}}},
    {"l2-misses",
     "the core's requests that missed the level 2 cache",
     "l2d_cache_refill",
     {{HASWELL BROADWELL SKYLAKE_ON, 0x2724}, {ZEN, 0x0964}}},
    {"fp-instructions",
     "floating-point arithmetic instructions, scalar or vector",
     "fp_spec",
     {{BROADWELL, 0x3fc7},
      {SKYLAKE_ON, 0xffc7},
      {ZEN, .missing = "AMD's count of SSE and AVX instructions includes integer ones and moves; "
                       "rff03 counts floating-point operations instead"}}},
    {"loads-stores", "loads and stores", "mem_access", {{SKYLAKE_ON, 0x83d0}, {ZEN, 0x0729}}},
    {"stall-cycles",
     "cycles in which the core's back end was stalled",
     "stall_backend",
     {{IVY_BRIDGE HASWELL BROADWELL SKYLAKE_ON, 0x040004a3},
      {ZEN, .missing = "AMD counts stalls for each resource apart, and the counts overlap"}}},
};

static const struct portable *find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(portables); i++) {
        if (strcasecmp(name, portables[i].name) == 0)
            return &portables[i];
    }
    return NULL;
}

int portable_each(name_visitor *visit, void *context)
{
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(portables) && !result; i++)
        result = visit(context, portables[i].name);
    return result;
}

const char *portable_meaning(const char *name)
{
    const struct portable *portable = find(name);
    return portable ? portable->meaning : NULL;
}

/* The x86 model between blanks, or "". */
static void find_model(const char *pmu, char *model, size_t size)
{
    static const char amd[] = "cpu:type:x86,ven0002fam";
    char text[PMU_NAME_BYTES];
    const char *forced = secure_getenv("LIBPFM_FORCE_PMU");
    *model = '\0';
    if (forced && *forced)
        snprintf(model, size, " %.*s ", (int)strcspn(forced, ","), forced);
    else if (!pmu)
        return;
    else if (file_read_line(sysfs_pmu_path(pmu, "caps/pmu_name").text, text, sizeof(text)) > 0)
        snprintf(model, size, " %s ", text);
    else if (file_read(sysfs_path("devices/system/cpu/modalias").text, text, sizeof(text)) > 0 &&
             starts_with(text, amd))
        snprintf(model, size, " amd_%.4s ", text + strlen(amd));
}

static const struct encoding *find_encoding(const struct portable *portable, const char *pmu)
{
    char model[2 * PMU_NAME_BYTES];
    find_model(pmu, model, sizeof(model));
    for (const struct encoding *each = portable->x86; *model && each->models; each++) {
        if (strstr(each->models, model))
            return each;
    }
    return NULL;
}

int resolve_portable(struct resolution *resolution, const char *name)
{
    const struct portable *portable = find(name);
    if (!portable)
        return 0;

    struct core_pmus cores;
    sysfs_core_pmus(&cores);
    const char *x86_pmu = NULL;
    for (size_t i = 0; i < cores.count; i++) {
        char found[EVENT_NAME_BYTES];
        int result = sysfs_find(cores.names[i], "events", portable->arm_name, found)
                         ? resolve_on_pmus(resolution, cores.names[i], found)
                         : 0;
        if (result)
            return result;
        if (strcmp(cores.names[i], "cpu") == 0 || strcmp(cores.names[i], "cpu_core") == 0)
            x86_pmu = cores.names[i];
    }
    if (resolution->instances)
        return 0;

    const struct encoding *encoding = find_encoding(portable, x86_pmu);
    if (encoding && !encoding->missing)
        return event_emit_on_cores(resolution, PERF_TYPE_RAW, encoding->config, x86_pmu);

    struct pmu_event event;
    event_begin(&event, resolution, "cpu");
    event.source = SOURCE_MISSING;
    if (encoding)
        event.missing = encoding->missing;
    else if (cores.count)
        event.missing = "Sojourn knows of no event on this model of CPU that counts just that";
    else
        event.missing = NO_CORE_PMU;
    return event_emit(&event, resolution);
}
