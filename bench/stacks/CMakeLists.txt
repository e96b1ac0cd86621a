sojourn_bench_program(walk_cost walk_cost.c)
sojourn_uses(bench_walk_cost stacks segment model linux base)
target_compile_options(bench_walk_cost PRIVATE -fno-omit-frame-pointer)
