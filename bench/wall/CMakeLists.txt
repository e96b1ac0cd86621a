foreach(name shares verdicts)
    sojourn_bench_program(wall_${name} ${PROJECT_SOURCE_DIR}/tests/programs/wall/${name}.c)
    target_include_directories(bench_wall_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endforeach()
target_link_libraries(bench_wall_shares PRIVATE Sojourn::sojourn)

sojourn_bench_program(wall_replay replay.c)
target_include_directories(bench_wall_replay PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_wall_replay PRIVATE sojourn_instruments)
