# BPF programs and their loaders. SOJOURN_BPF says whether they can be built.

pkg_check_modules(LIBBPF QUIET IMPORTED_TARGET GLOBAL libbpf>=1.0)
find_program(SOJOURN_CLANG NAMES clang NO_CMAKE_FIND_ROOT_PATH)
find_program(SOJOURN_BPFTOOL NAMES bpftool PATHS /usr/sbin /sbin NO_CMAKE_FIND_ROOT_PATH)
if(LIBBPF_FOUND AND SOJOURN_CLANG AND SOJOURN_BPFTOOL)
    set(SOJOURN_BPF ON CACHE INTERNAL "")
    sojourn_feature("BPF" "")
else()
    set(SOJOURN_BPF OFF CACHE INTERNAL "")
    sojourn_feature("BPF" "install clang, bpftool and libbpf-dev 1.0 or later")
endif()

# Compiles NAME.bpf.c, and lets `target` include "NAME.skel.h" (struct NAME_bpf) and call libbpf.
# Kernel structs are declared by hand, so the build needs nothing of the kernel that it runs on.
function(sojourn_bpf target source)
    get_filename_component(source ${source} ABSOLUTE)
    get_filename_component(source_folder ${source} DIRECTORY)
    get_filename_component(name ${source} NAME_WE)
    set(folder ${PROJECT_BINARY_DIR}/generated/${target})
    file(MAKE_DIRECTORY ${folder})
    set(architecture x86)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
        set(architecture arm64)
    endif()
    # The target's own <linux/bpf.h> and <asm/types.h>, wherever its C compiler finds them.
    set(includes ${LIBBPF_INCLUDE_DIRS} ${LIBBPF_INCLUDEDIR} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
    list(TRANSFORM includes PREPEND -idirafter)
    file(GLOB headers ${source_folder}/*.h)
    add_custom_command(OUTPUT ${folder}/${name}.skel.h
        COMMAND ${SOJOURN_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${SOJOURN_WERROR}>:-Werror>
                -D__TARGET_ARCH_${architecture} -I${PROJECT_SOURCE_DIR}/src ${includes}
                -c ${source} -o ${name}.full.o
        # Linking leaves the DWARF behind, and keeps the BTF.
        COMMAND ${SOJOURN_BPFTOOL} gen object ${name}.o ${name}.full.o
        # The static analyser does not know that libbpf frees what a skeleton allocates.
        COMMAND ${CMAKE_COMMAND} -E echo "// NOLINTBEGIN" > ${name}.skel.new
        COMMAND ${SOJOURN_BPFTOOL} gen skeleton ${name}.o name ${name}_bpf >> ${name}.skel.new
        COMMAND ${CMAKE_COMMAND} -E echo "// NOLINTEND" >> ${name}.skel.new
        COMMAND ${CMAKE_COMMAND} -E rename ${name}.skel.new ${name}.skel.h
        DEPENDS ${source} ${headers}
        WORKING_DIRECTORY ${folder}
        COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${folder}/${name}.skel.h)
    target_include_directories(${target} SYSTEM PRIVATE ${folder})
    target_link_libraries(${target} PRIVATE PkgConfig::LIBBPF)
endfunction()

# libsojourn-NAME.so, as the target sojourn_module_NAME, of C and *.bpf.c files. The command loads
# it on demand (session/module.h), so that libbpf and libelf do not slow every start.
function(sojourn_bpf_module name)
    set(target sojourn_module_${name})
    set(sources ${ARGN})
    set(programs ${ARGN})
    list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
    list(FILTER programs INCLUDE REGEX "\\.bpf\\.c$")
    add_library(${target} MODULE ${sources})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME sojourn-${name}
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_BUILD_AGENTS})
    target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
    sojourn_sees(${target} instruments)
    sojourn_uses(${target} model linux base)
    foreach(program ${programs})
        sojourn_bpf(${target} ${program})
    endforeach()
    install(TARGETS ${target} LIBRARY DESTINATION ${SOJOURN_AGENT_DIR})
endfunction()
