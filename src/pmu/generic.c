#include "pmu/event.h"
#include "pmu/names.h"

#include <stdio.h>
#include <string.h>

#define HARDWARE(config) SOURCE_PERF, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) SOURCE_PERF, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct generic_event events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
    {"dummy", NULL, SOFTWARE(DUMMY)},
    {"bpf-output", NULL, SOFTWARE(BPF_OUTPUT)},
    {"cgroup-switches", NULL, SOURCE_PERF, PERF_TYPE_SOFTWARE, CGROUP_SWITCHES},
    {"duration_time", NULL, SOURCE_DURATION},
    {"user_time", NULL, SOURCE_USER_TIME},
    {"system_time", NULL, SOURCE_SYSTEM_TIME},
    {"elapsed-cycles", NULL, SOURCE_ELAPSED_CYCLES},
};

enum {
    SPELLINGS = 5,
    LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

/* These four are in the order of the kernel's numbers. */
static const char *const caches[][SPELLINGS] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC"}, /* perf also calls this L2, which it is not on most CPUs. */
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "branches", "bpu", "btb", "bpc"},
    {"node"},
};
static const unsigned operations_of[] = {
    LOADS | STORES | PREFETCHES,
    LOADS | PREFETCHES,
    LOADS | STORES | PREFETCHES,
    LOADS | STORES | PREFETCHES,
    LOADS,
    LOADS,
    LOADS | STORES | PREFETCHES,
};
static const char *const operations[][SPELLINGS] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static const char *const results[][SPELLINGS] = {
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
};

/* Moves past one of the words and the dash after it, and gives its row. Or -1. */
static int take_word(const char **cursor, const char *const words[][SPELLINGS], size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < SPELLINGS && words[row][i]; i++) {
            size_t length = strlen(words[row][i]);
            if (strncasecmp(*cursor, words[row][i], length) != 0)
                continue;
            const char *end = *cursor + length;
            if (*end && (*end != '-' || !end[1]))
                continue;
            *cursor = *end ? end + 1 : end;
            return (int)row;
        }
    }
    return -1;
}

static bool find_cache_event(const char *name, struct generic_event *found)
{
    const char *rest = name;
    int cache = take_word(&rest, caches, COUNT_OF(caches));
    int operation = take_word(&rest, operations, COUNT_OF(operations));
    int result = take_word(&rest, results, COUNT_OF(results));
    if (operation < 0)
        operation = take_word(&rest, operations, COUNT_OF(operations));
    operation = operation < 0 ? PERF_COUNT_HW_CACHE_OP_READ : operation;
    result = result < 0 ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result;
    if (cache < 0 || *rest || !(operations_of[cache] >> operation & 1))
        return false;

    *found = (struct generic_event){name, NULL, SOURCE_PERF, PERF_TYPE_HW_CACHE,
                                    cache | operation << 8 | result << 16};
    return true;
}

bool generic_find(const char *name, struct generic_event *found)
{
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (strcasecmp(name, events[i].name) == 0 ||
            (events[i].other_name && strcasecmp(name, events[i].other_name) == 0)) {
            *found = events[i];
            return true;
        }
    }
    return find_cache_event(name, found);
}

static int visit_cache(size_t cache, name_visitor *visit, void *context)
{
    int result = 0;
    for (size_t operation = 0; operation < COUNT_OF(operations) && !result; operation++) {
        char name[EVENT_NAME_BYTES];
        if (!(operations_of[cache] >> operation & 1))
            continue;
        snprintf(name, sizeof(name), "%s-%s", caches[cache][0], operations[operation][1]);
        result = visit(context, name);
        snprintf(name, sizeof(name), "%s-%s-misses", caches[cache][0], operations[operation][0]);
        result = result ? result : visit(context, name);
    }
    return result;
}

int generic_each(bool every_name, name_visitor *visit, void *context)
{
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(events) && !result; i++) {
        result = visit(context, events[i].name);
        if (!result && every_name && events[i].other_name)
            result = visit(context, events[i].other_name);
    }
    for (size_t cache = 0; cache < COUNT_OF(caches) && !result; cache++)
        result = visit_cache(cache, visit, context);
    return result;
}
