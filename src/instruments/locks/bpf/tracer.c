#include "instruments/locks/bpf/tracer.h"

#include "base/clock.h"
#include "linux/perf.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_RECORDS = 1 << 18, /* They take kernel memory from the start: about 700 bytes each. */
    SAMPLE_RECORDS = 4096,
    MERGED_SHARE = 4, /* One in so many records is kept for events without their lock. */
};

_Static_assert((int)KIND_MUTEX_SPIN == EVENT_ADAPTIVE_SPIN && (int)KIND_RW_BLOCK == EVENT_RW_BLOCK,
               "the programs number events as the model does");
_Static_assert(LOCK_TRACER_DEPTH_LIMIT + FRAMES_TO_CALLER <= FRAME_LIMIT, "stacks must fit");

static int print_when_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("SOJOURN_BPF_LOG") ? vfprintf(stderr, format, arguments)
                                                              : 0;
}

static int refuse(int code, const char *step, struct error *error)
{
    if (code == EPERM)
        return FAIL(error, code, LOCK_TRACER_NEEDS_PRIVILEGE);
    return FAIL(error, code, "cannot %s the BPF programs: %s; SOJOURN_BPF_LOG=1 shows why", step,
                strerror(code));
}

/* Costs next to nothing, unlike reading the kernel's types and symbols only to be refused. */
static int check_privilege(struct error *error)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", nothing,
                                COUNT_OF(nothing), NULL);
    if (program == -EPERM || program == -EACCES)
        return FAIL(error, EPERM, LOCK_TRACER_NEEDS_PRIVILEGE);
    if (program < 0)
        return FAIL(error, ENOTSUP, "they need a kernel with CONFIG_BPF_EVENTS");
    close(program);
    return 0;
}

static int check_kernel(int *cache_function, struct error *error)
{
    struct btf *types = btf__load_vmlinux_btf();
    if (!types)
        return FAIL(error, ENOTSUP, "they need a kernel with CONFIG_DEBUG_INFO_BTF");
    bool traceable =
        btf__find_by_name_kind(types, "btf_trace_contention_begin", BTF_KIND_TYPEDEF) > 0;
    *cache_function = btf__find_by_name_kind(types, "bpf_get_kmem_cache", BTF_KIND_FUNC);
    btf__free(types);
    return traceable ? 0 : FAIL(error, ENOTSUP, "they need Linux 5.19 or later");
}

/*
 * The function came with Linux 6.13. Given a weak symbol that the kernel lacks, libbpf before 1.3
 * searches the modules' types, and fails without CAP_SYS_ADMIN. So we link the calls ourselves.
 */
static void link_cache_function(struct bpf_object *object, int type_id)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        struct bpf_insn *code = (struct bpf_insn *)bpf_program__insns(program);
        for (size_t i = 0; i < bpf_program__insn_cnt(program); i++) {
            if (code[i].code == (BPF_JMP | BPF_CALL) && code[i].imm == KMEM_CACHE_PLACEHOLDER) {
                code[i].src_reg = BPF_PSEUDO_KFUNC_CALL;
                code[i].imm = type_id;
            }
        }
    }
}

static void configure(struct lock_tracer *tracer, bool knows_caches)
{
    const struct lock_tracer_options *options = &tracer->options;
    struct contention_bpf *programs = tracer->programs;
    uint32_t records = (uint32_t)min64(options->records, MOST_RECORDS);
    uint32_t traces = options->trace ? (uint32_t)options->records : 0;
    uint32_t frames = FRAMES_TO_CALLER + (uint32_t)options->depth;
    programs->rodata->whole_system = options->whole_system;
    programs->rodata->knows_caches = knows_caches;
    programs->rodata->followed_pid = (uint32_t)options->pid;
    programs->rodata->kinds = options->events;
    programs->rodata->frame_count = frames;
    programs->rodata->exact_site_limit = records - records / MERGED_SHARE;
    programs->rodata->trace_limit = traces;
    programs->rodata->shortest_ns = options->shortest_ns;
    if (!frames_spin_loops(&tracer->symbols, programs->rodata->spin_loops))
        error_format(&tracer->unsampled, "the kernel's spin loops have no symbols");
#if defined(__x86_64__) /* Elsewhere the unwinder follows frame pointers, which is quick. */
    if (!options->depth && tracer->symbols.lock_code_start)
        programs->rodata->lock_code =
            (struct kernel_range){tracer->symbols.lock_code_start, tracer->symbols.lock_code_end};
#endif
    bpf_map__set_max_entries(programs->maps.run_queues, libbpf_num_possible_cpus() + 1);
    bpf_map__set_max_entries(programs->maps.sites, records);
    bpf_map__set_max_entries(programs->maps.samples, SAMPLE_RECORDS);
    bpf_map__set_max_entries(programs->maps.traces, traces ? traces : 1);
    bpf_map__set_max_entries(programs->maps.stacks, records + SAMPLE_RECORDS);
    bpf_map__set_value_size(programs->maps.stacks, frames * sizeof(__u64));
}

/* Runs a program over every task, and keeps the open waits that it writes. */
static int visit_tasks(struct lock_tracer *tracer, const struct bpf_link *link)
{
    int descriptor = bpf_iter_create(bpf_link__fd(link));
    if (descriptor < 0)
        return descriptor;

    struct single_wait wait;
    ssize_t size;
    while ((size = read(descriptor, &wait, sizeof(wait))) == sizeof(wait) ||
           (size < 0 && errno == EAGAIN)) {
        if (size > 0)
            ARRAY_APPEND(&tracer->open_waits, wait);
    }

    int result = size < 0 ? -errno : 0;
    close(descriptor);
    return result;
}

static void stop_sampling(struct lock_tracer *tracer)
{
    FOR_EACH(link, &tracer->samplers)
        bpf_link__destroy(*link);
    ARRAY_FREE(&tracer->samplers);
}

static int sample_cpu(struct lock_tracer *tracer, int cpu)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes),
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = SPIN_SAMPLE_PERIOD_NS,
                                         .exclude_user = true,
                                         .exclude_idle = true};
    int event = perf_open(&attributes, -1, cpu, -1);
    if (event < 0)
        return event == -ENODEV ? 0 : event; /* It is offline. */

    struct bpf_link **link = ARRAY_PUSH(&tracer->samplers);
    if (link)
        *link = bpf_program__attach_perf_event(tracer->programs->progs.sample_spinning, event);
    if (link && *link)
        return 0;

    int result = error_result(errno);
    close(event);
    return result;
}

static void start_sampling(struct lock_tracer *tracer)
{
    for (int cpu = 0; !*tracer->unsampled.message && cpu < libbpf_num_possible_cpus(); cpu++) {
        int result = sample_cpu(tracer, cpu);
        if (result < 0) {
            if (result == -EACCES)
                error_format(&tracer->unsampled, "sampling needs %s here", perf_capability());
            else
                error_format(&tracer->unsampled, "cannot sample CPU %d: %s", cpu,
                             strerror(-result));
            stop_sampling(tracer);
        }
    }
}

static int start(struct lock_tracer *tracer, struct error *error)
{
    int cache_function = 0;
    int result = check_privilege(error);
    if (result == 0)
        result = check_kernel(&cache_function, error);
    if (result < 0)
        return result;

    kernel_symbols_load(&tracer->symbols, KERNEL_SYMBOLS_PATH, &tracer->unnamed);
    tracer->programs = contention_bpf__open();
    if (!tracer->programs)
        return refuse(errno, "open", error);
    configure(tracer, cache_function > 0);
    if (cache_function > 0)
        link_cache_function(tracer->programs->obj, cache_function);

    if ((result = contention_bpf__load(tracer->programs)) < 0)
        return refuse(-result, "load", error);
    if ((result = contention_bpf__attach(tracer->programs)) < 0 ||
        (result = visit_tasks(tracer, tracer->programs->links.find_followed)) < 0)
        return refuse(-result, "attach", error);
    start_sampling(tracer);
    STORE(tracer->programs->bss->enabled, true);
    return 0;
}

static void tracer_close(struct lock_tracer *tracer)
{
    if (!tracer)
        return;
    stop_sampling(tracer);
    contention_bpf__destroy(tracer->programs);
    kernel_symbols_free(&tracer->symbols);
    ARRAY_FREE(&tracer->open_waits);
    map_free(&tracer->texts);
    map_free(&tracer->saved);
    free(tracer);
}

static int tracer_open(struct lock_tracer **opened, const struct lock_tracer_options *options,
                       struct error *error)
{
    struct lock_tracer *tracer = calloc(1, sizeof(*tracer));
    if (!tracer)
        return FAIL(error, ENOMEM, "out of memory");

    tracer->options = *options;
    libbpf_set_print(print_when_asked);
    int result = start(tracer, error);
    if (result < 0)
        tracer_close(tracer);
    *opened = result < 0 ? NULL : tracer;
    return result;
}

static void tracer_stop(struct lock_tracer *tracer)
{
    if (tracer->stopped_ns)
        return;
    STORE(tracer->programs->bss->enabled, false);
    tracer->stopped_ns = clock_now_ns();
    visit_tasks(tracer, tracer->programs->links.list_open_waits);
    stop_sampling(tracer);
}

EXPORTED const struct lock_tracer_calls lock_tracer_calls = {tracer_open, tracer_stop, records_save,
                                                             tracer_close};
