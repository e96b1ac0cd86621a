enable_language(CXX)

sojourn_test_program(mfm_script mfm_script.c)
sojourn_test_program(scope_guard scope_guard.cpp)
sojourn_test_program(teams teams.c)
foreach(name mfm_script scope_guard teams)
    target_link_libraries(program_${name} PRIVATE Sojourn::sojourn)
endforeach()
set_target_properties(program_scope_guard PROPERTIES CXX_STANDARD 17)

sojourn_test_program(team_loader team_loader.c)
add_library(team_plugin MODULE team_plugin.c)
set_target_properties(team_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_TEST_PROGRAMS})
target_link_libraries(team_plugin PRIVATE Sojourn::sojourn)
set(with_openmp program_teams team_plugin)

# The same scenes on LLVM's OpenMP runtime, which Intel's is a build of.
find_program(SOJOURN_TEST_CLANG clang)
file(GLOB llvm_runtime /usr/lib/llvm-*/lib/libomp.so)
if(SOJOURN_TEST_CLANG AND llvm_runtime AND NOT SOJOURN_SANITIZE)
    add_custom_command(OUTPUT ${SOJOURN_TEST_PROGRAMS}/teams_llvm
        COMMAND ${SOJOURN_TEST_CLANG} -fopenmp -I${PROJECT_SOURCE_DIR}/include
                ${CMAKE_CURRENT_SOURCE_DIR}/teams.c $<TARGET_FILE:sojourn>
                -Wl,-rpath,${SOJOURN_BUILD_LIB} -o ${SOJOURN_TEST_PROGRAMS}/teams_llvm
        DEPENDS teams.c sojourn)
    add_custom_target(program_teams_llvm ALL DEPENDS ${SOJOURN_TEST_PROGRAMS}/teams_llvm)
endif()

if(TARGET Sojourn::fortran)
    sojourn_test_program(fortran_timers fortran_timers.f90 fixed_form.f)
    target_link_libraries(program_fortran_timers PRIVATE Sojourn::fortran)
    list(APPEND with_openmp program_fortran_timers)
    sojourn_test_program(no_interface no_interface.f)
    target_link_libraries(program_no_interface PRIVATE Sojourn::fortran)
    target_compile_options(program_no_interface PRIVATE -std=legacy -w)
endif()

if(TARGET Sojourn::mpi)
    sojourn_test_program(mpi_table mpi_table.c)
    target_link_libraries(program_mpi_table PRIVATE Sojourn::mpi MPI::MPI_C)
    sojourn_test_program(mpi_output mpi_output.c)
    target_link_libraries(program_mpi_output PRIVATE Sojourn::sojourn MPI::MPI_C)
endif()
if(TARGET Sojourn::mpi AND MPI_Fortran_FOUND)
    sojourn_test_program(mpi_table_fortran mpi_table.f90)
    target_link_libraries(program_mpi_table_fortran PRIVATE Sojourn::mpi MPI::MPI_Fortran)
    list(APPEND with_openmp program_mpi_table_fortran)
endif()

foreach(target ${with_openmp})
    target_compile_options(${target} PRIVATE -fopenmp)
    target_link_options(${target} PRIVATE -fopenmp)
endforeach()
