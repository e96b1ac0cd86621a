# Fortran and MPI are optional. They are found here, at the top, since the bindings, examples,
# tests and benchmarks all use them.

option(SOJOURN_FORTRAN "Build the Fortran modules, if there is a compiler" ON)
option(SOJOURN_MPI "Build libsojourn-mpi, if there is an MPI" ON)

set(SOJOURN_HAS_FORTRAN OFF)
set(SOJOURN_HAS_MPI OFF)

if(SOJOURN_FORTRAN AND NOT CMAKE_CROSSCOMPILING)
    find_program(SOJOURN_GFORTRAN gfortran)
endif()
if(SOJOURN_FORTRAN AND (SOJOURN_GFORTRAN OR CMAKE_Fortran_COMPILER))
    enable_language(Fortran)
    set(SOJOURN_HAS_FORTRAN ON)
    if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
        set(warnings -Wall -fimplicit-none)
        if(SOJOURN_WERROR)
            list(APPEND warnings -Werror)
        endif()
        add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:${warnings}>")
    endif()
endif()

if(SOJOURN_MPI AND NOT CMAKE_CROSSCOMPILING)
    find_package(MPI QUIET)
    set(SOJOURN_HAS_MPI ${MPI_C_FOUND})
endif()

# Not the usual include folder: pkg-config leaves that out, and gfortran does not look there.
set(SOJOURN_MODULE_DIR ${SOJOURN_AGENT_DIR}/fortran)
set(SOJOURN_BUILD_MODULES ${SOJOURN_BUILD_AGENTS}/fortran)

# libsojourn-NAME, which users link as Sojourn::NAME.
function(sojourn_binding_library name)
    set(target sojourn_${name})
    add_library(${target} SHARED ${ARGN})
    add_library(Sojourn::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME sojourn-${name}
        EXPORT_NAME ${name}
        VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH}
        SOVERSION 1
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_BUILD_LIB}
        Fortran_MODULE_DIRECTORY ${SOJOURN_BUILD_MODULES}
        INSTALL_RPATH "$ORIGIN")
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/bindings)
    target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:-z,nodelete)
    target_link_libraries(${target} PUBLIC sojourn)
    install(TARGETS ${target} EXPORT Sojourn-${CMAKE_INSTALL_DEFAULT_COMPONENT_NAME})
endfunction()
