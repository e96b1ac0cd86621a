/* Calls of a function, and their time. A probe's cookie is its slot. */
#include "kernel/meter/gate.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Where struct pt_regs has the stack pointer, and what a return adds to it. */
#ifdef __TARGET_ARCH_arm64
#define STACK_REGISTER 31
#define RETURN_POPS_BYTES 0
#else
#define STACK_REGISTER 19
#define RETURN_POPS_BYTES 8
#endif

struct call {
    __u64 stack;
    __u64 started_ns; /* 0 if it began outside a turn. */
    __u64 cpu;
};

/* Each thread's outermost call of each function, so that recursion is timed once. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct call);
} calls SEC(".maps");

static __always_inline int is_watched(const struct gate *gate, __u64 slot)
{
    __u64 watch = gate->watch;
    return watch && watch % GATE_SLOTS == slot;
}

static __always_inline __u64 key_of(__u64 slot)
{
    return bpf_get_current_pid_tgid() << 32 | slot;
}

SEC("uprobe")
int count_call(__u64 *registers)
{
    __u64 slot = bpf_get_attach_cookie(registers) % GATE_SLOTS;
    struct gate *gate = gate_of(bpf_get_smp_processor_id());
    if (gate && is_watched(gate, slot))
        __sync_fetch_and_add(&gate->slots[slot].count, 1);
    return 0;
}

SEC("uprobe")
int enter_call(__u64 *registers)
{
    __u64 slot = bpf_get_attach_cookie(registers) % GATE_SLOTS;
    __u64 key = key_of(slot);
    struct call call = {.stack = registers[STACK_REGISTER], .cpu = bpf_get_smp_processor_id()};
    const struct call *outer = bpf_map_lookup_elem(&calls, &key);
    const struct gate *gate = gate_of(call.cpu);
    if (!gate || (outer && call.stack < outer->stack))
        return 0;
    call.started_ns = is_watched(gate, slot) ? bpf_ktime_get_ns() : 0;
    bpf_map_update_elem(&calls, &key, &call, BPF_ANY);
    return 0;
}

SEC("uretprobe")
int leave_call(__u64 *registers)
{
    __u64 slot = bpf_get_attach_cookie(registers) % GATE_SLOTS;
    __u64 key = key_of(slot);
    const struct call *call = bpf_map_lookup_elem(&calls, &key);
    if (!call || registers[STACK_REGISTER] < call->stack + RETURN_POPS_BYTES)
        return 0;
    struct gate *gate = gate_of(call->cpu);
    if (gate && call->started_ns)
        __sync_fetch_and_add(&gate->slots[slot].ns, bpf_ktime_get_ns() - call->started_ns);
    bpf_map_delete_elem(&calls, &key);
    return 0;
}
