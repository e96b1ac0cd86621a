/* Time at each interrupt level. Hard interrupts do not nest; their time is not a softirq's. */
#include "meter/bpf/gate.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* On Arm the timer is an interrupt line like any other. */
const volatile int timer_irqs[TIMER_IRQ_LIMIT] = {-1, -1, -1, -1};

static __always_inline int is_watched(__u64 watch, __u64 level)
{
    return watch >> (GATE_LEVEL_SHIFT + level) & 1;
}

static __always_inline __u64 watch_at(const struct gate *gate, __u64 now_ns)
{
    __u64 watch = 0;
    for (int i = 0; i < GATE_TURNS && now_ns >= gate->turns[i].from_ns; i++)
        watch = gate->turns[i].watch;
    return watch;
}

static __always_inline void add(struct gate *gate, __u64 watch, __s64 ns)
{
    struct gate_slot *slot = &gate->slots[watch % GATE_SLOTS];
    __sync_fetch_and_add(&slot->count, 1);
    __sync_fetch_and_add(&slot->ns, ns > 0 ? ns : 0);
}

static __always_inline int enter_hard(__u64 level)
{
    struct gate *gate = gate_of(bpf_get_smp_processor_id());
    if (!gate)
        return 0;
    __u64 now_ns = gate->turns[0].watch || gate->soft_watch ? bpf_ktime_get_ns() : 0;
    gate->hard_watch = watch_at(gate, now_ns);
    gate->hard_level = level;
    __u64 wanted = gate->hard_watch >> (GATE_LEVEL_SHIFT + LEVEL_DEVICE) || gate->soft_watch;
    gate->hard_started_ns = wanted ? now_ns : 0;
    return 0;
}

SEC("raw_tp")
int enter_line(__u64 *arguments)
{
    int irq = (int)arguments[0];
    for (int i = 0; i < TIMER_IRQ_LIMIT; i++) {
        if (irq == timer_irqs[i])
            return enter_hard(LEVEL_TIMER);
    }
    return enter_hard(LEVEL_DEVICE);
}

SEC("raw_tp")
int enter_timer(void *arguments)
{
    return enter_hard(LEVEL_TIMER);
}

SEC("raw_tp")
int enter_ipi(void *arguments)
{
    return enter_hard(LEVEL_IPI);
}

/* On Arm an IPI shows what it is only inside its line's handler. */
SEC("raw_tp")
int mark_ipi(void *arguments)
{
    struct gate *gate = gate_of(bpf_get_smp_processor_id());
    if (gate)
        gate->hard_level = LEVEL_IPI;
    return 0;
}

SEC("raw_tp")
int leave_hard(void *arguments)
{
    struct gate *gate = gate_of(bpf_get_smp_processor_id());
    if (!gate || !gate->hard_started_ns)
        return 0;
    __s64 ns = bpf_ktime_get_ns() - gate->hard_started_ns;
    gate->hard_started_ns = 0;
    gate->nested_ns += ns;
    if (is_watched(gate->hard_watch, gate->hard_level))
        add(gate, gate->hard_watch, ns);
    return 0;
}

SEC("raw_tp")
int enter_soft(__u64 *arguments)
{
    struct gate *gate = gate_of(bpf_get_smp_processor_id());
    if (!gate)
        return 0;
    __u64 now_ns = gate->turns[0].watch ? bpf_ktime_get_ns() : 0;
    __u64 watch = now_ns ? watch_at(gate, now_ns) : 0;
    __u32 level = arguments[0];
    gate->soft_watch = level < LEVEL_DEVICE && is_watched(watch, level) ? watch : 0;
    gate->nested_ns = 0;
    gate->soft_started_ns = now_ns;
    return 0;
}

SEC("raw_tp")
int leave_soft(void *arguments)
{
    struct gate *gate = gate_of(bpf_get_smp_processor_id());
    if (!gate || !gate->soft_watch)
        return 0;
    add(gate, gate->soft_watch, bpf_ktime_get_ns() - gate->soft_started_ns - gate->nested_ns);
    gate->soft_watch = 0;
    return 0;
}
