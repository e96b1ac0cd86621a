# The programs of Kokkos, NVTX and ESMF know nothing of Sojourn, and their tests compile them.
sojourn_test_program(gptl_script gptl_script.c)
target_link_libraries(program_gptl_script PRIVATE Sojourn::gptl)

if(SOJOURN_HAS_FORTRAN)
    sojourn_test_program(gptl_upstream gptl_upstream.f90)
    target_link_libraries(program_gptl_upstream PRIVATE Sojourn::gptl)
endif()

if(SOJOURN_HAS_MPI)
    sojourn_test_program(gptl_ranks gptl_ranks.c)
    target_link_libraries(program_gptl_ranks PRIVATE Sojourn::gptl MPI::MPI_C)
endif()

if(MPI_Fortran_FOUND)
    sojourn_test_program(gptl_cime gptl_cime.f90)
    target_link_libraries(program_gptl_cime PRIVATE Sojourn::gptl MPI::MPI_Fortran)
    target_compile_options(program_gptl_cime PRIVATE -fopenmp)
    target_link_options(program_gptl_cime PRIVATE -fopenmp)
endif()

# This target only tells clang-tidy their flags: they stand for libraries without headers.
add_library(foreign_libraries OBJECT EXCLUDE_FROM_ALL esmf_library.c their_tool.c)
target_compile_options(foreign_libraries PRIVATE -Wno-missing-prototypes)
