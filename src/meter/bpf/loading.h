/* What the loaders of this folder share. */
#pragma once

#include "meter/bpf/probes.h"

#include <bpf/libbpf.h>

/* Explains a negative errno from loading or attaching. */
int loading_fail(int result, struct error *error);

/* Sizes the map of gates, loads the programs and maps it. */
int loading_with_gates(struct probes *probes, struct bpf_object_skeleton *skeleton,
                       struct bpf_map *gates, int cpu_count, struct error *error);

void loading_unmap(struct probes *probes);
