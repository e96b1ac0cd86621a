#include "meter/bpf/loading.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

int loading_fail(int result, struct error *error)
{
    if (result == -EPERM || result == -EACCES)
        return FAIL(error, EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");
    return FAIL(error, -result, "the kernel refused a BPF program: %s", strerror(-result));
}

int loading_with_gates(struct probes *probes, struct bpf_object_skeleton *skeleton,
                       struct bpf_map *gates, int cpu_count, struct error *error)
{
    bpf_map__set_max_entries(gates, cpu_count);
    int result = bpf_object__load_skeleton(skeleton);
    if (result < 0)
        return loading_fail(result, error);
    probes->gates_bytes = cpu_count * sizeof(struct gate);
    void *memory =
        mmap(NULL, probes->gates_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(gates), 0);
    if (memory == MAP_FAILED)
        return loading_fail(-errno, error);
    probes->gates = memory;
    return 0;
}

void loading_unmap(struct probes *probes)
{
    if (probes->gates)
        munmap(probes->gates, probes->gates_bytes);
}
