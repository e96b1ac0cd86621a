# One target per folder. A target can include only the folders that it names, because each folder
# is reachable only through an include directory of its own.

# For libraries that every measured process loads. nodelete: thread destructors and hooks outlive a
# dlclose. noseparate-code: each mapping saved is some 15 us off every exec. now: a symbol bound on
# first use would be bound again, with a dozen page faults, in each forked child. sort-section: see
# LARGE_TABLE.
set(SOJOURN_INJECTED_LINK_OPTIONS
    LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete LINKER:-z,noseparate-code
    LINKER:-z,now LINKER:--sort-section=name)

function(sojourn_add_folders parent)
    cmake_parse_arguments(ARG "" "" "EXCEPT;ONLY" ${ARGN})
    file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
    foreach(list ${lists})
        get_filename_component(folder ${list} DIRECTORY)
        get_filename_component(name ${folder} NAME)
        if(NOT name IN_LIST ARG_EXCEPT AND (NOT ARG_ONLY OR name IN_LIST ARG_ONLY))
            add_subdirectory(${parent}/${name})
        endif()
    endforeach()
endfunction()

# From the bottom up. The linker would accept a cycle, so the order is checked here.
set(SOJOURN_LAYERS base linux pmu model analysis segment text render runtime agents store stacks
    session instruments meter top cli)

function(sojourn_check_order target layer)
    string(REGEX REPLACE "^sojourn_" "" name ${target})
    list(FIND SOJOURN_LAYERS ${name} own)
    list(FIND SOJOURN_LAYERS ${layer} other)
    # The library `text` is a part of the folder render/.
    if(own GREATER_EQUAL 0 AND other GREATER own AND NOT "${name}/${layer}" STREQUAL "text/render")
        message(FATAL_ERROR "The layer ${name} lies below ${layer}, and so cannot use it")
    endif()
endfunction()

# Lets `target` include "LAYER/file.h" for each layer named.
function(sojourn_sees target)
    foreach(layer ${ARGN})
        sojourn_check_order(${target} ${layer})
        set(view ${PROJECT_BINARY_DIR}/layers/${layer})
        file(MAKE_DIRECTORY ${view})
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${layer} ${view}/${layer} SYMBOLIC)
        target_include_directories(${target} PRIVATE ${view})
    endforeach()
endfunction()

# Lets `target` include and call each layer named.
function(sojourn_uses target)
    sojourn_sees(${target} ${ARGN})
    list(TRANSFORM ARGN PREPEND sojourn_)
    target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

# These layers are linked into libsojourn too, where a failed assertion would end the program.
set(SOJOURN_LAYERS_IN_PROGRAMS base linux pmu segment model analysis text)

# <assert.h> is on in every build type, but in those layers only in debug and sanitized builds.
function(sojourn_asserts target)
    target_compile_options(${target} PRIVATE -UNDEBUG)
endfunction()

# The static library sojourn_NAME, of SOURCES or else of every C file in the current folder.
function(sojourn_layer name)
    cmake_parse_arguments(ARG "" "" "USES;LIBRARIES;SOURCES" ${ARGN})
    if(NOT ARG_SOURCES)
        file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS *.c)
    endif()
    add_library(sojourn_${name} STATIC ${ARG_SOURCES})
    set_target_properties(sojourn_${name} PROPERTIES C_VISIBILITY_PRESET hidden)
    target_compile_options(sojourn_${name} PRIVATE -ffunction-sections -fdata-sections)
    if(SOJOURN_SANITIZE OR NOT name IN_LIST SOJOURN_LAYERS_IN_PROGRAMS)
        sojourn_asserts(sojourn_${name})
    endif()
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    sojourn_sees(sojourn_${name} ${folder})
    sojourn_uses(sojourn_${name} ${ARG_USES})
    target_link_libraries(sojourn_${name} PUBLIC ${ARG_LIBRARIES})
endfunction()

# libsojourn-NAME.so in LIBDIR/sojourn, which is loaded by its path and never linked.
function(sojourn_private_library target name)
    add_library(${target} MODULE ${ARGN})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME sojourn-${name}
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_BUILD_AGENTS})
    install(TARGETS ${target} LIBRARY DESTINATION ${SOJOURN_AGENT_DIR})
endfunction()

# The library sojourn_module_NAME. The command loads it on demand (session/installation.h), so that
# its libraries do not slow every start.
function(sojourn_module name)
    set(target sojourn_module_${name})
    sojourn_private_library(${target} ${name} ${ARGN})
    target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
    sojourn_asserts(${target})
    sojourn_uses(${target} model linux base)
endfunction()

# The library sojourn_agent_NAME, which is injected into measured programs.
function(sojourn_agent name)
    set(target sojourn_agent_${name})
    sojourn_private_library(${target} ${name} ${ARGN})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON)
    target_link_options(${target} PRIVATE ${SOJOURN_INJECTED_LINK_OPTIONS})
    sojourn_uses(${target} linux base)
    sojourn_sees(${target} agents runtime segment)
    target_link_libraries(${target} PRIVATE sojourn ${CMAKE_DL_LIBS})
endfunction()
