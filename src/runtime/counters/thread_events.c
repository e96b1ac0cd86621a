#include "runtime/counters/thread_events.h"

#include "pmu/direct.h"
#include "pmu/software.h"
#include "runtime/guards/guards.h"
#include "runtime/guards/raw.h"
#include "runtime/runtime.h"
#include "runtime/stacks/sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    EVENT_LIMIT = 64,
    GROUP_LIMIT = 16,
    /* The kernel's table of descriptors reaches up to the highest, and fork copies it. */
    HIGHEST_FIRST_DESCRIPTOR = 4096,
    /* Marks our files. It is never sent, and libc keeps it for itself, so no program picks it. */
    MARK_SIGNAL = 32,
};

enum metric_state {
    UNTRIED,
    REFUSED,
    BY_PERF,
    BY_RING,
    BY_CPU_CLOCK,
    BY_CLOCK,
    BY_USAGE
};

struct thread_event {
    struct perf_event_mmap_page *page; /* NULL where locked memory ran out; */
    struct event_handle handle;        /* then this is kept, as it is for a leader. */
    uint8_t group;
    uint8_t position;
    uint8_t pages;
};

struct group {
    const struct thread_event *leader;
    const char *kind; /* Only events of one kind are grouped. */
    size_t count;
};

struct thread_events {
    int64_t generation;
    bool counts_hardware;
    bool lost;
    struct clock_follower cpu_clock;
    size_t event_count;
    size_t group_count;
    struct {
        uint8_t state;
        uint8_t first;
        uint8_t count;
    } of_metric[METRIC_LIMIT];
    struct thread_event items[EVENT_LIMIT];
    struct group groups[GROUP_LIMIT];
};

/* Whether some thread of ours opened it, so that it is safe to read. Half the cost of is_ours. */
static bool is_marked(int descriptor)
{
    return raw_call(SYS_fcntl, descriptor, F_GETSIG, 0, 0) == MARK_SIGNAL;
}

static bool is_ours(struct event_handle handle)
{
    uint64_t id = 0;
    return handle.descriptor >= 0 &&
           syscall(SYS_ioctl, handle.descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == handle.id;
}

/* Moves a descriptor into the top quarter of the program's limit, or closes it and gives -1. */
static struct event_handle keep_out_of_the_way(int descriptor)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t lowest = limit.rlim_cur / 4 * 3;
    struct event_handle handle = {
        fcntl(descriptor, F_DUPFD_CLOEXEC,
              lowest < HIGHEST_FIRST_DESCRIPTOR ? (int)lowest : HIGHEST_FIRST_DESCRIPTOR)};
    syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &handle.id);
    syscall(SYS_fcntl, descriptor, F_SETSIG, MARK_SIGNAL);
    syscall(SYS_close, descriptor);
    return handle;
}

static bool is_running(const struct group *group, size_t count)
{
    struct event_reading readings[EVENT_GROUP_LIMIT];
    struct event_handle leader = group->leader->handle;
    if (event_read_group(leader, readings, count) < 0)
        return false;
    int64_t running_ns = readings[0].running_ns;
    return event_read_group(leader, readings, count) == 0 && readings[0].running_ns > running_ns;
}

static void restart(int leader)
{
    event_stop(leader);
    event_start(leader);
}

static int join(const struct group *group, struct pmu_event *event, struct error *error)
{
    int leader = group->leader->handle.descriptor;
    if (group->count == EVENT_GROUP_LIMIT || !is_ours(group->leader->handle))
        return -ENOSPC;

    bool was_running = event->on_core && is_running(group, group->count);
    int descriptor = event_open(
        event, (struct event_target){0, -1, leader, OPEN_GROUP_READ | OPEN_DIRECT_READ}, error);
    if (descriptor < 0)
        return descriptor;

    /* A member from another PMU starts only when its group is next scheduled. */
    restart(leader);
    /* The kernel accepts a group that needs every counter, even if its watchdog holds one. */
    if (was_running && !is_running(group, group->count + 1)) {
        syscall(SYS_close, descriptor);
        restart(leader);
        return -ENOSPC;
    }
    return descriptor;
}

/* A group runs only while all of it can, and a clock is not to wait for a hardware counter. */
static const char *kind_of(const struct pmu_event *event)
{
    if (event_is_clock(event))
        return "clock";
    return event->scope == SCOPE_HYBRID ? event->pmu : "";
}

static int open_event(struct thread_events *events, const struct pmu_event *part,
                      struct pmu_event *event, struct error *error)
{
    const char *kind = kind_of(part);
    int descriptor = -1;
    size_t number = 0;
    *event = *part;
    if (events->event_count == EVENT_LIMIT || events->group_count == GROUP_LIMIT)
        return FAIL(error, E2BIG, "a thread counts at most %d events in %d groups", EVENT_LIMIT,
                    GROUP_LIMIT);
    for (; number < events->group_count; number++) {
        const struct group *group = &events->groups[number];
        if (strcmp(group->kind, kind) == 0 && (descriptor = join(group, event, error)) >= 0)
            break;
    }

    bool leads = descriptor < 0;
    if (leads)
        descriptor = event_open(
            event, (struct event_target){0, -1, -1, OPEN_GROUP_READ | OPEN_DIRECT_READ}, error);
    if (descriptor < 0)
        return descriptor;

    void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, descriptor, 0);
    struct thread_event opened = {page == MAP_FAILED ? NULL : page, {-1}, number, .pages = 1};
    if (opened.page && !leads) {
        syscall(SYS_close, descriptor);
    } else if ((opened.handle = keep_out_of_the_way(descriptor)).descriptor < 0) {
        if (opened.page)
            munmap(opened.page, getpagesize());
        return FAIL(error, EMFILE, "too few descriptors are left for all threads; raise ulimit -n");
    }

    struct thread_event *kept = &events->items[events->event_count++];
    if (leads)
        events->groups[events->group_count++] = (struct group){kept, kind, 0};
    opened.position = events->groups[number].count++;
    *kept = opened;
    events->counts_hardware |= event->attributes.type != PERF_TYPE_SOFTWARE &&
                               event->attributes.type != PERF_TYPE_TRACEPOINT;

    /* A page mapped after a read is off by the counter's whole range until it is scheduled anew. */
    restart(events->groups[number].leader->handle.descriptor);
    return 0;
}

static bool open_ring(struct thread_events *events, const struct pmu_event *part,
                      struct pmu_event *event)
{
    *event = *part;
    void *ring = events->event_count < EVENT_LIMIT ? ring_open(event) : NULL;
    if (ring)
        events->items[events->event_count++] =
            (struct thread_event){ring, {-1}, .pages = RING_PAGES};
    return ring;
}

static NEVER_INLINE enum metric_state open_metric(struct thread_events *events,
                                                  struct metric *metric)
{
    if (metric->source == SOURCE_USER_TIME || metric->source == SOURCE_SYSTEM_TIME)
        return BY_USAGE;
    if (metric->source == SOURCE_DURATION || metric->source == SOURCE_ELAPSED_CYCLES)
        return BY_CLOCK;
    if (seccomp_was_tightened()) {
        if (event_counts_switches(metric->parts[0]))
            return BY_USAGE;
        metric_note_problem(metric, "the program's seccomp filter might punish perf_event_open");
        return REFUSED;
    }

    struct pmu_event event = {0};
    struct error error;
    size_t first = events->event_count;
    int result = 0;
    bool has_ring = open_ring(events, metric->parts[0], &event);
    for (int part = 0; !has_ring && part < ACQUIRE(metric->part_count) && result == 0; part++)
        result = open_event(events, metric->parts[part], &event, &error);
    if (result < 0 && event_counts_switches(metric->parts[0]))
        return BY_USAGE;
    if (result < 0) {
        metric_note_problem(metric, error.message);
        return REFUSED;
    }
    struct metric_record *record = event_lost_kernel_mode(&event) ? metric_record(metric) : NULL;
    if (record)
        STORE(record->lost_kernel_mode, true);
    events->of_metric[metric->number].first = first;
    if (has_ring || event_is_clock(&event))
        return has_ring ? BY_RING : BY_CPU_CLOCK;
    events->of_metric[metric->number].count = events->event_count - first;
    return BY_PERF;
}

struct opening {
    struct thread_events *events;
    struct metric *metric;
};

static void open_untried(void *context)
{
    const struct opening *opening = context;
    opening->events->of_metric[opening->metric->number].state =
        open_metric(opening->events, opening->metric);
}

bool thread_events_open(struct thread_state *self, struct metric *metric)
{
    if (UNLIKELY(!self->events)) {
        self->events = runtime_obtain(sizeof(*self->events));
        if (!self->events)
            return false;
    }

    uint8_t *state = &self->events->of_metric[metric->number].state;
    if (UNLIKELY(self->events->lost))
        thread_events_close(self->events, true);
    if (UNLIKELY(*state == UNTRIED)) {
        with_lasting_descriptor(open_untried, &(struct opening){self->events, metric});
        if (self->events->counts_hardware)
            sampling_yield_to_counters();
    }
    return *state != REFUSED && *state != UNTRIED;
}

void thread_events_close(struct thread_events *events, bool mapped)
{
    for (size_t i = events->event_count; i-- > 0;) {
        const struct thread_event *opened = &events->items[i];
        if (mapped && opened->page)
            munmap(opened->page, (size_t)opened->pages * getpagesize());
        if (is_ours(opened->handle))
            syscall(SYS_close, opened->handle.descriptor);
    }
    *events = (struct thread_events){.generation = events->generation + 1};
}

/* A thread is on one kind of core at a time, so the parts' running times add up. */
static void add_part(struct event_reading *sum, struct event_reading part)
{
    sum->raw += part.raw;
    sum->running_ns += part.running_ns;
    sum->enabled_ns = part.enabled_ns;
}

static bool read_directly(const struct thread_events *events, struct metric *const *metrics,
                          size_t count, struct event_reading *readings)
{
    for (size_t i = 0; i < count; i++) {
        int number = metrics[i]->number;
        if (events->of_metric[number].state != BY_PERF)
            continue;
        const struct thread_event *opened = &events->items[events->of_metric[number].first];
        if (events->of_metric[number].count != 1 || !opened->page ||
            !direct_read(opened->page, &readings[i]))
            return false;
    }
    return true;
}

/* Inlined, as is the next: a return that follows a system call is slow. */
static ALWAYS_INLINE bool read_members(struct thread_events *events, const struct group *group,
                                       struct event_reading members[EVENT_GROUP_LIMIT])
{
    bool read = is_marked(group->leader->handle.descriptor) &&
                event_read_group(group->leader->handle, members, group->count) == 0;
    events->lost |= !read;
    return read;
}

static ALWAYS_INLINE void read_group(struct thread_events *events, unsigned group_number,
                                     struct metric *const *metrics, size_t count,
                                     struct event_reading *readings)
{
    struct event_reading members[EVENT_GROUP_LIMIT];
    if (!read_members(events, &events->groups[group_number], members))
        return;

    for (size_t i = 0; i < count; i++) {
        const struct thread_event *opened =
            &events->items[events->of_metric[metrics[i]->number].first];
        for (int part = 0; part < events->of_metric[metrics[i]->number].count; part++, opened++) {
            if (opened->group == group_number)
                add_part(&readings[i], members[opened->position]);
        }
    }
}

static void read_events(struct thread_events *events, struct metric *const *metrics, size_t count,
                        struct event_reading *readings)
{
    if (read_directly(events, metrics, count, readings))
        return;
    unsigned groups = 0;
    for (size_t i = 0; i < count; i++) {
        const struct thread_event *opened =
            &events->items[events->of_metric[metrics[i]->number].first];
        for (int part = 0; part < events->of_metric[metrics[i]->number].count; part++) {
            groups |= 1U << opened[part].group;
            readings[i] = (struct event_reading){0};
        }
    }

    for (; groups; groups &= groups - 1)
        read_group(events, __builtin_ctz(groups), metrics, count, readings);
    for (size_t i = 0; events->lost && i < count; i++) {
        if (events->of_metric[metrics[i]->number].count)
            readings[i].raw = UNKNOWN;
    }
}

/* All of a thread's CPU clocks advance alike, so the first stands for them. */
static int64_t read_cpu_clock(struct thread_events *events, const struct thread_event *opened)
{
    const struct group *group = &events->groups[opened->group];
    const struct perf_event_mmap_page *page = group->leader->page;
    int64_t cpu_ns = page ? follower_read(&events->cpu_clock, page) : UNKNOWN;
    if (known(cpu_ns))
        return cpu_ns;

    struct event_reading members[EVENT_GROUP_LIMIT];
    uint32_t switches = page ? LOAD(page->lock) : 0;
    if (!read_members(events, group, members))
        return UNKNOWN;
    events->cpu_clock = (struct clock_follower){switches, members[0].raw, clock_now_ns()};
    return members[0].raw;
}

/* Those that need no hardware counter. */
static void read_others(struct thread_events *events, struct metric *const *metrics, size_t count,
                        struct event_reading *readings)
{
    struct rusage usage;
    bool has_usage = false;
    for (size_t i = 0; i < count; i++) {
        enum metric_state state = events->of_metric[metrics[i]->number].state;
        enum event_source source = metrics[i]->source;
        if (state == BY_PERF)
            continue;
        if (state == BY_USAGE && !has_usage) {
            /* getrusage is up to a tick behind, unless the thread's clock has just been read. */
            clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
            has_usage = getrusage(RUSAGE_THREAD, &usage) == 0;
        }
        readings[i] = (struct event_reading){UNKNOWN};
        const struct thread_event *opened =
            &events->items[events->of_metric[metrics[i]->number].first];
        if (state == BY_RING)
            readings[i].raw = ring_count(opened->page);
        else if (state == BY_CPU_CLOCK)
            readings[i].raw = read_cpu_clock(events, opened);
        else if (state == BY_CLOCK)
            readings[i].raw = source == SOURCE_DURATION ? clock_now_ns() : clock_counter();
        else if (state == BY_USAGE && has_usage)
            readings[i].raw = event_usage_figure(&usage, source);
    }
}

int64_t thread_events_read(struct thread_events *events, struct metric *const *metrics,
                           size_t count, bool starting, struct event_reading *readings)
{
    if (starting)
        read_others(events, metrics, count, readings);
    read_events(events, metrics, count, readings);
    if (!starting)
        read_others(events, metrics, count, readings);
    return events->generation;
}
