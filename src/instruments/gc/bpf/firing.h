/* What the BPF program tells its loader. */
#pragma once

#include <linux/types.h>

struct firing {
    __u64 at_ns;
    __s64 argument;
    __u32 thread;
    __u32 probe;
};
