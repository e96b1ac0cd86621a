sojourn_bpf_module(kernel-locks tracer.c records.c frames.c contention.bpf.c)
sojourn_uses(sojourn_module_kernel-locks segment)
