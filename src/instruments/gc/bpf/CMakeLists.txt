sojourn_bpf_module(gc-probes loader.c probes.bpf.c)
