if(TARGET Sojourn::fortran)
    sojourn_bench_program(mfm_pairs pairs.f90)
    target_link_libraries(bench_mfm_pairs PRIVATE Sojourn::fortran)
endif()
