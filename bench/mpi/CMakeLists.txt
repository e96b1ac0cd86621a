if(SOJOURN_HAS_MPI)
    sojourn_bench_program(mpi_call_cost call_cost.c)
    target_link_libraries(bench_mpi_call_cost PRIVATE MPI::MPI_C)
endif()
