cmake_minimum_required(VERSION 3.18)
project(Sojourn VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Tells you where a Linux program's time went")

option(SOJOURN_TESTS "Build the tests" OFF)
option(SOJOURN_BENCH "Build the benchmarks" OFF)
option(SOJOURN_WERROR "Treat compiler warnings as errors" OFF)
option(SOJOURN_REQUIRE_ALL "Fail if an optional part cannot be built" OFF)
set(SOJOURN_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

# Each component is a .deb. The bindings that need a runtime library of their own set another.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

include(cmake/Settings.cmake)
include(cmake/Layers.cmake)
include(cmake/Features.cmake)
include(cmake/Bpf.cmake)
include(cmake/Package.cmake)
include(cmake/Science.cmake)

# A folder that holds a CMakeLists.txt is part of the build. The command comes last, since it
# reports which optional parts the others found.
sojourn_add_folders(src EXCEPT cli)
sojourn_add_folders(src/agents)
sojourn_add_folders(bindings)
add_subdirectory(src/cli)
sojourn_add_folders(. ONLY examples)
if(SOJOURN_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(SOJOURN_BENCH)
    add_subdirectory(bench)
endif()

sojourn_install_cmake_package()
include(cmake/Debian.cmake)
sojourn_summarise_features()
