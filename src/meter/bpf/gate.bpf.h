#pragma once

#include "meter/bpf/shared.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct gate);
} gates SEC(".maps");

static __always_inline struct gate *gate_of(__u32 cpu)
{
    return bpf_map_lookup_elem(&gates, &cpu);
}
