# For find_package(Sojourn). The Fortran and MPI libraries may not be installed.
include("${CMAKE_CURRENT_LIST_DIR}/Sojourn-main.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Sojourn-fortran.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/Sojourn-mpi.cmake" OPTIONAL)
