#include "instruments/sampling/rings.h"

#include "base/file.h"
#include "base/number.h"
#include "linux/perf.h"
#include "pmu/cpus.h"
#include "stacks/registers.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    PLAIN_SAMPLE_BYTES = 80 + PERF_REGISTER_COUNT * 8,
    SMALLEST_RING_BYTES = 128 << 10,
    USUAL_RING_BYTES = 512 << 10, /* What kernel.perf_event_mlock_kb grants anyone. */
    ALL_RINGS_BYTES = 64 << 20,
    READS_PER_RING = 4,
};

#define LONGEST_PATIENCE_NS (50 * NS_PER_MS)

static struct perf_event_attr describe(const struct rings_options *options)
{
    bool follows = options->target != SAMPLE_SYSTEM;
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_S / options->rate_hz,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .exclude_kernel = options->user_only,
        .exclude_callchain_kernel = options->user_only,
        .exclude_hv = true,
        .exclude_callchain_user = true, /* That would need frame pointers; we unwind a copy. */
        .disabled = options->target == SAMPLE_COMMAND,
        .enable_on_exec = options->target == SAMPLE_COMMAND,
        .inherit = follows,
        .mmap = follows,
        .mmap2 = follows,
        .comm = follows,
        .comm_exec = follows,
        .task = follows,
    };

    if (options->kernel_stacks)
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (follows) {
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = PERF_REGISTER_MASK;
        attributes.sample_stack_user = options->copy_bytes;
    }
    return attributes;
}

static int64_t sample_bytes(const struct rings *rings)
{
    const struct perf_event_attr *attributes = &rings->attributes;
    int64_t chain = attributes->sample_type & PERF_SAMPLE_CALLCHAIN ? PERF_MAX_STACK_DEPTH * 8 : 0;
    return PLAIN_SAMPLE_BYTES + chain + attributes->sample_stack_user;
}

static int64_t bytes_per_second(const struct rings *rings)
{
    return sample_bytes(rings) * (NS_PER_S / (int64_t)rings->attributes.sample_period);
}

int64_t rings_patience_ns(const struct rings *rings)
{
    return min64((int64_t)rings->bytes * NS_PER_S / bytes_per_second(rings) / READS_PER_RING,
                 LONGEST_PATIENCE_NS);
}

static int open_event(struct rings *rings, int64_t tid, int cpu)
{
    int descriptor = perf_open(&rings->attributes, (int)tid, cpu, -1);
    if (descriptor == -EACCES && tid > 0 && !rings->attributes.exclude_kernel) {
        rings->attributes.exclude_kernel = rings->attributes.exclude_callchain_kernel = true;
        return open_event(rings, tid, cpu);
    }
    if (descriptor < 0)
        return descriptor;

    int *kept = ARRAY_PUSH(&rings->events);
    if (kept)
        return *kept = descriptor;
    close(descriptor);
    return -ENOMEM;
}

static void unmap_rings(struct rings *rings)
{
    FOR_EACH(ring, &rings->each) {
        if (ring->page)
            munmap(ring->page, rings->bytes + getpagesize());
        ring->page = NULL;
    }
}

/* Locked memory is rationed, so the rings shrink until all of them fit. */
static int map_rings(struct rings *rings)
{
    FOR_EACH(ring, &rings->each) {
        if (ring->page || ring->descriptor < 0)
            continue;
        void *page = mmap(NULL, rings->bytes + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
                          ring->descriptor, 0);
        if (page != MAP_FAILED) {
            ring->page = page;
            continue;
        }
        if (rings->bytes <= SMALLEST_RING_BYTES || rings->threads)
            return -ENOBUFS;
        unmap_rings(rings);
        rings->bytes /= 2;
        return map_rings(rings);
    }
    return 0;
}

/* An inherited event can be mapped only if it is bound to a CPU, so a thread needs one for each. */
static int attach_thread(struct rings *rings, int64_t tid)
{
    FOR_EACH(ring, &rings->each) {
        int descriptor = open_event(rings, tid, ring->cpu);
        if (descriptor < 0)
            return descriptor;
        if (!ring->page)
            ring->descriptor = descriptor;
        else if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) != 0)
            return error_result(errno);
    }
    int result = map_rings(rings);
    rings->threads++;
    return result;
}

static int explain(int code, enum sample_target target, struct error *error)
{
    int64_t paranoid = perf_paranoid();
    int allowing = target == SAMPLE_SYSTEM ? 0 : 2;
    bool denied = code == EACCES || code == EPERM;
    if (denied && paranoid > allowing)
        return FAIL(error, code,
                    "that needs root, %s or `sysctl kernel.perf_event_paranoid=%d` (now %s)",
                    perf_capability(), allowing, format_integer(paranoid).text);
    if (denied && target == SAMPLE_PROCESS)
        return FAIL(error, code, "another user's process needs root or CAP_PERFMON");
    if (denied)
        return FAIL(error, code, "perf_event_open is denied; in a container, add CAP_PERFMON");
    if (code == ENOBUFS)
        return FAIL(error, code, "there is no locked memory for its buffers; raise `ulimit -l`");
    if (code == EMFILE)
        return FAIL(error, code,
                    "it takes a descriptor for each thread and CPU; raise `ulimit -Hn`");
    return FAIL(error, code, "perf_event_open says: %s", strerror(code));
}

int rings_open(struct rings *rings, const struct rings_options *options, struct error *error)
{
    rings->target = options->target;
    rings->attributes = describe(options);
    struct cpus cpus;
    cpus_online(&cpus);
    FOR_EACH_CPU(cpu, &cpus) {
        struct ring *ring = ARRAY_PUSH(&rings->each);
        if (!ring)
            return FAIL(error, ENOMEM, "out of memory");
        *ring = (struct ring){.cpu = cpu, .descriptor = -1};
    }

    struct rlimit files;
    if (options->target == SAMPLE_PROCESS && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    rings->bytes = USUAL_RING_BYTES;
    while ((int64_t)rings->bytes < bytes_per_second(rings) * options->room_ns / NS_PER_S &&
           2 * rings->bytes * max64((int64_t)rings->each.count, 4) <= ALL_RINGS_BYTES)
        rings->bytes *= 2;
    return 0;
}

int rings_attach(struct rings *rings, int64_t tid, struct error *error)
{
    int result = attach_thread(rings, rings->target == SAMPLE_SYSTEM ? -1 : tid);
    return result < 0 ? explain(-result, rings->target, error) : 0;
}

static void read_ring(struct perf_event_mmap_page *page, record_visitor *visit, void *context)
{
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    const char *data = (const char *)page + page->data_offset;
    uint64_t head = ACQUIRE(page->data_head);
    uint64_t tail = page->data_tail;
    while (tail < head) {
        size_t at = tail % page->data_size;
        const struct perf_event_header *record = (const void *)(data + at);
        size_t size = record->size;
        size_t before_end = page->data_size - at;
        if (size > before_end) {
            memcpy(mempcpy(joined, record, before_end), data, size - before_end);
            record = (const void *)joined;
        }
        visit(record, context);
        tail = size ? tail + size : head;
    }
    RELEASE(page->data_tail, tail);
}

void rings_read(struct rings *rings, record_visitor *visit, void *context)
{
    FOR_EACH(ring, &rings->each) {
        uint64_t used = ring->page ? ACQUIRE(ring->page->data_head) - ring->page->data_tail : 0;
        if (!used)
            continue;
        ring->was_full = used + sample_bytes(rings) > rings->bytes;
        read_ring(ring->page, visit, context);
    }
}

void rings_stop(const struct rings *rings)
{
    FOR_EACH(event, &rings->events)
        ioctl(*event, PERF_EVENT_IOC_DISABLE, 0);
}

void rings_close(struct rings *rings)
{
    unmap_rings(rings);
    FOR_EACH(event, &rings->events)
        close(*event);
    ARRAY_FREE(&rings->events);
    ARRAY_FREE(&rings->each);
}
