/* SPDX-License-Identifier: MIT OR GPL-2.0 */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <bpf/usdt.bpf.h>

#include "instruments/gc/bpf/firing.h"

enum {
    RING_BYTES = 4 << 20
};

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} firings SEC(".maps");

__u64 lost;

SEC("usdt")
int on_probe(struct pt_regs *context)
{
    struct firing *firing = bpf_ringbuf_reserve(&firings, sizeof(*firing), 0);
    if (!firing) {
        __sync_fetch_and_add(&lost, 1);
        return 0;
    }
    long argument = 0;
    bpf_usdt_arg(context, 0, &argument);
    *firing = (struct firing){bpf_ktime_get_ns(), argument, (__u32)bpf_get_current_pid_tgid(),
                              (__u32)bpf_usdt_cookie(context)};
    /* The reader comes on its own; waking it would lengthen the pause. */
    bpf_ringbuf_submit(firing, BPF_RB_NO_WAKEUP);
    return 0;
}
