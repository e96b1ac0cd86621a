#include "instruments/gc/go/memstats.h"

#include "base/clock.h"
#include "base/file.h"
#include "linux/go_start.h"
#include "linux/task.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#define YEAR_2001_NS (INT64_C(1000000000) * NS_PER_S)
#define SEARCH_GAP_NS (5 * NS_PER_MS)

enum {
    RING = 256,
    AUXILIARY_ENTRIES = 64,
    SEARCHED_BYTES = 1 << 20, /* The linker sorts a section by size, and ours are small. */
};

/* From runtime.mstats, which has mirrored runtime.MemStats here since Go 1.4. */
struct statistics {
    int64_t last_unix_ns;
    int64_t pause_total_ns;
    int64_t pause_ns[RING];
    int64_t end_unix_ns[RING];
    uint32_t count;
    uint32_t forced_count;
};

/* From runtime.work. Older versions have one more instant before the three sizes. */
struct phases {
    int64_t sweep_end_ns;
    int64_t mark_ns;
    int64_t mark_end_ns;
    int64_t end_ns;
    int64_t pause_ns;
    int64_t rest[GO_SIZES + 1];
};

static uint64_t entry_point(int64_t pid)
{
    Elf64_auxv_t entries[AUXILIARY_ENTRIES];
    ssize_t size = file_read(task_path(pid, 0, "auxv").text, (char *)entries, sizeof(entries));
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++) {
        if (entries[i].a_type == AT_ENTRY)
            return entries[i].a_un.a_val;
    }
    return 0;
}

static struct go_memory_range range_of(int program, const char *name, uint64_t bias)
{
    Elf64_Shdr section;
    if (!go_file_section(program, name, &section))
        return (struct go_memory_range){0};
    return (struct go_memory_range){section.sh_addr + bias, section.sh_size < SEARCHED_BYTES
                                                                ? section.sh_size
                                                                : SEARCHED_BYTES};
}

bool go_memstats_open(struct go_memstats *memstats, struct go_identity who, int program)
{
    Elf64_Ehdr header = {0};
    if (pread(program, &header, sizeof(header), 0) != sizeof(header))
        return false;
    uint64_t bias = header.e_type == ET_DYN ? entry_point(who.pid) - header.e_entry : 0;
    *memstats = (struct go_memstats){
        .who = who,
        .opened_ns = clock_now_ns(),
        .memory = open(task_path(who.pid, 0, "mem").text, O_RDONLY | O_CLOEXEC),
        .statistics_range = range_of(program, ".noptrbss", bias),
        .phases_range = range_of(program, ".bss", bias)};
    return memstats->memory >= 0;
}

/* False too while the runtime is in the middle of an update. */
static bool is_statistics(const void *bytes, int64_t unused)
{
    (void)unused;
    const struct statistics *statistics = bytes;
    uint32_t last = (statistics->count - 1) % RING;
    if (statistics->last_unix_ns < YEAR_2001_NS || !statistics->count ||
        statistics->forced_count > statistics->count ||
        statistics->end_unix_ns[last] != statistics->last_unix_ns)
        return false;

    uint64_t sum_ns = 0;
    for (size_t i = 0; i < RING; i++)
        sum_ns += statistics->pause_ns[i];
    return statistics->count <= RING ? sum_ns == (uint64_t)statistics->pause_total_ns
                                     : sum_ns < (uint64_t)statistics->pause_total_ns;
}

/* False too once the next cycle has begun. */
static bool is_phases(const void *bytes, int64_t pause_ns)
{
    const struct phases *phases = bytes;
    return phases->pause_ns == pause_ns && pause_ns > 0 && phases->sweep_end_ns > 0 &&
           phases->sweep_end_ns <= phases->mark_ns && phases->mark_ns <= phases->mark_end_ns &&
           phases->mark_end_ns <= phases->end_ns && phases->end_ns <= clock_now_ns() &&
           phases->mark_ns - phases->sweep_end_ns <= pause_ns;
}

static uint64_t search(const struct go_memstats *memstats, struct go_memory_range range,
                       size_t size, bool (*fits)(const void *bytes, int64_t pause_ns),
                       int64_t pause_ns)
{
    char *bytes = malloc(range.size);
    ssize_t length = bytes ? pread(memstats->memory, bytes, range.size, (off_t)range.start) : 0;
    uint64_t found = 0;
    for (size_t at = 0; !found && (ssize_t)(at + size) <= length; at += sizeof(int64_t))
        found = fits(bytes + at, pause_ns) ? range.start + at : 0;
    free(bytes);
    return found;
}

/* Searches grow rarer with each that fails, down to one a second. */
static bool may_search(struct go_memstats *memstats)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < memstats->next_search_ns)
        return false;
    int64_t age_ns = now_ns - memstats->opened_ns;
    memstats->next_search_ns = now_ns + clamp64(age_ns / 8, SEARCH_GAP_NS, NS_PER_S);
    return true;
}

static void add_phases(struct go_memstats *memstats, struct go_cycle *cycle, bool searches)
{
    struct phases phases;
    if (!memstats->phases && searches)
        memstats->phases =
            search(memstats, memstats->phases_range, sizeof(phases), is_phases, cycle->pause_ns);
    if (!memstats->phases ||
        pread(memstats->memory, &phases, sizeof(phases), (off_t)memstats->phases) !=
            sizeof(phases) ||
        !is_phases(&phases, cycle->pause_ns))
        return;
    cycle->start_ns = phases.sweep_end_ns;
    cycle->end_ns = phases.end_ns;
    cycle->first_pause_ns = phases.mark_ns - phases.sweep_end_ns;

    bool instant = phases.rest[0] >= phases.sweep_end_ns && phases.rest[0] <= phases.end_ns;
    const int64_t *bytes = phases.rest + instant;
    if (bytes[0] > 0 && bytes[1] > 0 && bytes[2] > 0 && bytes[2] <= bytes[1])
        memcpy(cycle->bytes, bytes, sizeof(cycle->bytes));
}

static int64_t unix_minus_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec - clock_now_ns();
}

int64_t go_memstats_poll(struct go_memstats *memstats, struct go_log *log)
{
    struct statistics now;
    bool searches = !memstats->statistics && may_search(memstats);
    if (searches)
        memstats->statistics =
            search(memstats, memstats->statistics_range, sizeof(now), is_statistics, 0);
    if (!memstats->statistics ||
        pread(memstats->memory, &now, sizeof(now), (off_t)memstats->statistics) != sizeof(now) ||
        now.count <= memstats->count || !is_statistics(&now, 0))
        return 0;

    uint32_t added = now.count - memstats->count;
    uint32_t forced = now.forced_count - memstats->forced_count;
    uint32_t kept = added < RING ? added : RING;
    go_log_unseen(log, memstats->who, added - kept);

    int64_t offset_ns = unix_minus_monotonic_ns();
    for (uint32_t i = now.count - kept; i != now.count; i++) {
        struct go_cycle cycle = {.end_ns = now.end_unix_ns[i % RING] - offset_ns,
                                 .pause_ns = now.pause_ns[i % RING],
                                 .forced = !forced || forced == added ? forced > 0 : UNKNOWN,
                                 .start_ns = UNKNOWN,
                                 .first_pause_ns = UNKNOWN,
                                 .bytes = {UNKNOWN, UNKNOWN, UNKNOWN}};
        if (i + 1 == now.count)
            add_phases(memstats, &cycle, searches || may_search(memstats));
        go_log_cycle(log, memstats->who, &cycle);
    }
    memstats->count = now.count;
    memstats->forced_count = now.forced_count;
    return added;
}

bool go_memstats_is_stale(const struct go_memstats *memstats)
{
    char byte;
    return memstats->memory >= 0 &&
           pread(memstats->memory, &byte, 1, (off_t)memstats->statistics_range.start) == 0;
}

void go_memstats_close(struct go_memstats *memstats)
{
    if (memstats->memory >= 0)
        close(memstats->memory);
    memstats->memory = -1;
}
