enable_language(CXX)
sojourn_test_program(meter_load load.c)

# Its functions must end as an optimising compiler ends them.
sojourn_test_program(meter_exits exits.cpp)
target_compile_options(program_meter_exits PRIVATE -O2 -fno-sanitize=all)
