# The tests compile these with each MPI's own compiler. The target only tells clang-tidy their flags.
if(SOJOURN_HAS_MPI)
    add_library(mpi_programs OBJECT EXCLUDE_FROM_ALL mpi_scenes.c pmpi_tool.c)
    target_link_libraries(mpi_programs PRIVATE MPI::MPI_C Sojourn::sojourn)
endif()
