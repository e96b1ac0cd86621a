sojourn_bpf_module(kernel-locks tracer.c records.c frames.c contention.bpf.c)
target_link_libraries(sojourn_module_kernel-locks PRIVATE sojourn_kernel)
