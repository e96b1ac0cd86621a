#include "meter/bpf/loading.h"

#include "base/number.h"

#include "meter_interrupts.skel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *tracepoint;
    const char *program;
    bool optional;
} hooks[] = {
    {"irq_handler_exit", "leave_hard"},
    {"irq_handler_entry", "enter_line"},
    {"softirq_exit", "leave_soft"},
    {"softirq_entry", "enter_soft"},
#ifdef __x86_64__
    {"local_timer_exit", "leave_hard"},
    {"local_timer_entry", "enter_timer"},
    /* A kernel built for one CPU lacks these. */
    {"reschedule_exit", "leave_hard", true},
    {"reschedule_entry", "enter_ipi", true},
    {"call_function_exit", "leave_hard", true},
    {"call_function_entry", "enter_ipi", true},
    {"call_function_single_exit", "leave_hard", true},
    {"call_function_single_entry", "enter_ipi", true},
    {"irq_work_exit", "leave_hard", true},
    {"irq_work_entry", "enter_ipi", true},
#else
    {"ipi_entry", "mark_ipi"},
#endif
};

struct interrupts {
    struct probes probes;
    struct meter_interrupts_bpf *skeleton;
    struct bpf_link *links[COUNT_OF(hooks)];
};

/* Entries go first, so that no handler is left with a beginning and no end. */
static void detach(struct probes *probes)
{
    struct interrupts *self = (struct interrupts *)probes;
    for (size_t i = COUNT_OF(hooks); i-- > 0;) {
        bpf_link__destroy(self->links[i]);
        self->links[i] = NULL;
    }
    for (size_t cpu = 0; probes->gates && cpu < probes->gates_bytes / sizeof(struct gate); cpu++)
        probes->gates[cpu].hard_started_ns = probes->gates[cpu].soft_watch = 0;
}

static int attach(struct probes *probes, int slot, struct error *error)
{
    (void)slot;
    struct interrupts *self = (struct interrupts *)probes;
    if (self->links[0])
        return 0;

    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        self->links[i] = bpf_program__attach_raw_tracepoint(
            bpf_object__find_program_by_name(self->skeleton->obj, hooks[i].program),
            hooks[i].tracepoint);
        if (self->links[i] || (hooks[i].optional && errno == ENOENT))
            continue;
        int result = errno == ENOENT ? FAIL(error, ENOENT, "the kernel lacks the tracepoint %s",
                                            hooks[i].tracepoint)
                                     : loading_fail(-errno, error);
        detach(probes);
        return result;
    }
    return 0;
}

static void close_interrupts(struct probes *probes)
{
    detach(probes);
    loading_unmap(probes);
    meter_interrupts_bpf__destroy(((struct interrupts *)probes)->skeleton);
    free(probes);
}

static void find_timer_lines(int irqs[TIMER_IRQ_LIMIT])
{
    FILE *stream = fopen("/proc/interrupts", "re");
    char *line = NULL;
    size_t size = 0;
    for (int found = 0; stream && found < TIMER_IRQ_LIMIT && getline(&line, &size, stream) > 0;) {
        if (strstr(line, " arch_timer"))
            irqs[found++] = (int)known_or(number_scan(&(const char *){line}), -1);
    }
    free(line);
    if (stream)
        fclose(stream);
}

int probes_open_interrupts(struct probes **probes, int cpu_count, struct error *error)
{
    static const struct probes_type type = {attach, detach, close_interrupts};
    libbpf_set_print(NULL);
    struct interrupts *self = calloc(1, sizeof(*self));
    if (!self)
        return FAIL(error, ENOMEM, "out of memory");

    self->probes.type = &type;
    self->skeleton = meter_interrupts_bpf__open();
    int result = self->skeleton ? 0 : loading_fail(-errno, error);
    if (self->skeleton) {
        find_timer_lines(self->skeleton->rodata->timer_irqs);
        result = loading_with_gates(&self->probes, self->skeleton->skeleton,
                                    self->skeleton->maps.gates, cpu_count, error);
    }

    if (result == 0)
        result = attach(&self->probes, 0, error);
    if (result < 0) {
        close_interrupts(&self->probes);
        return result;
    }

    detach(&self->probes);
    *probes = &self->probes;
    return 0;
}
