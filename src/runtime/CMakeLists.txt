# The objects are a target of their own, so that unit tests can reach inside.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(sojourn_runtime OBJECT ${sources})
set_target_properties(sojourn_runtime PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(sojourn_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
# -fwrapv: figures that the program has overwritten must wrap around, not be undefined.
target_compile_options(sojourn_runtime PRIVATE -fwrapv -fno-plt)
sojourn_sees(sojourn_runtime runtime render)
sojourn_uses(sojourn_runtime text segment analysis model pmu linux base)

include(CheckIncludeFile)
check_include_file(sys/sdt.h SOJOURN_HAS_SDT)
if(SOJOURN_HAS_SDT)
    target_compile_definitions(sojourn_runtime PRIVATE HAVE_SDT)
    sojourn_feature("USDT probes" "")
else()
    unset(SOJOURN_HAS_SDT CACHE) # So that it is found once it is installed.
    sojourn_feature("USDT probes" "install systemtap-sdt-dev")
endif()

add_library(sojourn SHARED)
add_library(Sojourn::sojourn ALIAS sojourn)
target_link_libraries(sojourn PRIVATE sojourn_runtime Threads::Threads)
target_include_directories(sojourn INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libsojourn.map)
set_target_properties(sojourn PROPERTIES
    VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH}
    SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_BUILD_LIB}
    LINK_DEPENDS ${exports})
# symbolic-functions: or else every measured process would look up our calls of ourselves.
target_link_options(sojourn PRIVATE
    LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions ${SOJOURN_INJECTED_LINK_OPTIONS})
# See guards/mappings.c. A sanitizer has to know of every mapping.
if(NOT SOJOURN_SANITIZE)
    target_link_options(sojourn PRIVATE
        LINKER:--wrap=mmap,--wrap=mremap,--wrap=munmap,--wrap=mprotect,--wrap=madvise)
endif()

install(TARGETS sojourn EXPORT Sojourn-main)
install(FILES ${PROJECT_SOURCE_DIR}/include/sojourn_lock.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/include/sojourn.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/include/sojourn_counters.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/include/sojourn_gc.h TYPE INCLUDE)
sojourn_install_pkg_config(sojourn "Region timers that say where the time went" LIBRARIES -lsojourn)
