# Compiler settings, and a build tree laid out like the installed one.

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE $<$<CONFIG:Debug>:SOJOURN_DEBUG>)
set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat-security -Wvla
    -Wno-missing-field-initializers)
if(SOJOURN_WERROR)
    list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings}>")
if(SOJOURN_SANITIZE)
    add_compile_options(-fsanitize=${SOJOURN_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SOJOURN_SANITIZE})
    add_compile_definitions(SOJOURN_DEBUG)
endif()
if(SOJOURN_SANITIZE STREQUAL thread)
    add_compile_definitions(SOJOURN_CHECKS_RACES)
endif()

# The command finds its agents relative to itself, so either tree can be moved.
set(SOJOURN_AGENT_DIR ${CMAKE_INSTALL_LIBDIR}/sojourn)
file(RELATIVE_PATH SOJOURN_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(SOJOURN_BUILD_BIN ${PROJECT_BINARY_DIR}/bin)
get_filename_component(SOJOURN_BUILD_LIB ${SOJOURN_BUILD_BIN}/${SOJOURN_BIN_TO_LIB} ABSOLUTE)
set(SOJOURN_BUILD_AGENTS ${SOJOURN_BUILD_LIB}/sojourn)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
