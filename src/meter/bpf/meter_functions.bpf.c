/*
 * Calls of a function, and their time. A probe's cookie is its slot.
 *
 * Each call adds its time less that of the calls that ended within it, so recursion is timed once.
 * A call that an exception or longjmp leaves adds nothing, and its record is in nobody's way.
 */
#include "meter/bpf/gate.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Indices in struct pt_regs. */
#ifdef __TARGET_ARCH_arm64
#define LINK_REGISTER 30
#define STACK_REGISTER 31
#else
#define STACK_REGISTER 19
#endif

struct call {
    __u64 started_ns;
    __u64 ended_calls_ns; /* The time of the thread's ended calls, when this one began. */
    __u32 cpu;
    __u32 watched;
};

/* A record whose key has no stack is its thread's own, and keeps `ended_calls_ns` up to date. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct call_key);
    __type(value, struct call);
} calls SEC(".maps");

static __always_inline int is_watched(const struct gate *gate, __u64 slot)
{
    __u64 watch = gate->turns[0].watch;
    return watch && watch % GATE_SLOTS == slot;
}

static __always_inline struct call_key thread_key(__u64 *registers)
{
    return (struct call_key){.tid = bpf_get_current_pid_tgid(),
                             .slot = bpf_get_attach_cookie(registers) % GATE_SLOTS};
}

/* It is alike at a call's first instruction and at its last. */
static __always_inline struct call_key call_key(__u64 *registers)
{
    struct call_key key = thread_key(registers);
    key.stack = registers[STACK_REGISTER];
#ifdef LINK_REGISTER
    key.returns_to = (__u32)registers[LINK_REGISTER]; /* The upper half may be signed. */
#else
    bpf_probe_read_user(&key.returns_to, sizeof(key.returns_to), (void *)key.stack);
#endif
    return key;
}

static __always_inline struct call *thread_record(__u64 *registers)
{
    struct call_key key = thread_key(registers);
    struct call *thread = bpf_map_lookup_elem(&calls, &key);
    if (thread)
        return thread;
    bpf_map_update_elem(&calls, &key, &(struct call){0}, BPF_NOEXIST);
    return bpf_map_lookup_elem(&calls, &key);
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
    struct call_key key = call_key(registers);
    __u32 cpu = bpf_get_smp_processor_id();
    const struct call *thread = thread_record(registers);
    const struct gate *gate = gate_of(cpu);
    if (!thread || !gate)
        return 0;
    struct call call = {bpf_ktime_get_ns(), thread->ended_calls_ns, cpu,
                        is_watched(gate, key.slot)};
    bpf_map_update_elem(&calls, &key, &call, BPF_ANY);
    return 0;
}

/* Adds the call's time so far. False if this is no exit of a call that was seen to begin. */
static __always_inline int settle(__u64 *registers, const struct call_key *key)
{
    __u64 now_ns = bpf_ktime_get_ns();
    struct call *call = bpf_map_lookup_elem(&calls, key);
    struct call *thread = call ? thread_record(registers) : NULL;
    if (!call || !thread)
        return 0;

    __s64 inner_ns = thread->ended_calls_ns - call->ended_calls_ns;
    __s64 own_ns = now_ns - call->started_ns - (inner_ns > 0 ? inner_ns : 0);
    struct gate *gate = gate_of(call->cpu);
    own_ns = own_ns > 0 ? own_ns : 0;
    if (gate && call->watched)
        __sync_fetch_and_add(&gate->slots[key->slot % GATE_SLOTS].ns, own_ns);
    thread->ended_calls_ns += own_ns;
    call->started_ns = now_ns;
    call->ended_calls_ns = thread->ended_calls_ns;
    return 1;
}

SEC("uprobe")
int pass_call(__u64 *registers)
{
    struct call_key key = call_key(registers);
    settle(registers, &key);
    return 0;
}

SEC("uprobe")
int leave_call(__u64 *registers)
{
    struct call_key key = call_key(registers);
    if (settle(registers, &key))
        bpf_map_delete_elem(&calls, &key);
    return 0;
}
