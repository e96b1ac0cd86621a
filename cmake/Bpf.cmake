# BPF programs and their loaders. SOJOURN_BPF says whether they can be built.

pkg_check_modules(LIBBPF QUIET IMPORTED_TARGET GLOBAL libbpf)
find_program(SOJOURN_CLANG NAMES clang NO_CMAKE_FIND_ROOT_PATH)

# Sets `result` to whether the command succeeds in the folder of the trial.
set(trial ${PROJECT_BINARY_DIR}/CMakeFiles/bpf)
file(WRITE ${trial}/trial.c "long total;
    __attribute__((section(\"raw_tp\"))) int add(void) { return __sync_fetch_and_add(&total, 1); }")
function(sojourn_bpf_try result)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${trial} RESULT_VARIABLE status
                    OUTPUT_QUIET ERROR_QUIET)
    string(COMPARE EQUAL "${status}" 0 works)
    set(${result} ${works} PARENT_SCOPE)
endfunction()

# Ubuntu's bpftool is a wrapper, which fails unless the running kernel's own package is installed.
# That of any kernel will do to make a skeleton.
function(sojourn_find_bpftool)
    find_program(usual_bpftool NAMES bpftool PATHS /usr/sbin /sbin NO_CMAKE_FIND_ROOT_PATH)
    file(GLOB packaged /usr/lib/linux-tools/*/bpftool)
    foreach(tool ${SOJOURN_BPFTOOL} ${usual_bpftool} ${packaged})
        sojourn_bpf_try(works ${tool} gen object linked.o trial.o)
        if(works)
            set(SOJOURN_BPFTOOL ${tool} CACHE FILEPATH "A bpftool that can link" FORCE)
            return()
        endif()
    endforeach()
    unset(SOJOURN_BPFTOOL CACHE)
endfunction()

sojourn_bpf_try(compiles ${SOJOURN_CLANG} -target bpf -mcpu=v3 -O2 -g -c trial.c -o trial.o)
sojourn_find_bpftool()
set(missing "")
if(NOT LIBBPF_FOUND)
    set(missing "install clang, bpftool and libbpf-dev 1.0 or later")
elseif(LIBBPF_VERSION VERSION_LESS 1.0)
    set(missing "libbpf is ${LIBBPF_VERSION}, and 1.0 or later is needed")
elseif(NOT compiles)
    set(missing "install a clang, 12 or later, that has the BPF target")
elseif(NOT SOJOURN_BPFTOOL)
    set(missing "install a bpftool that works, which on Ubuntu is in linux-tools-generic")
endif()
string(COMPARE EQUAL "${missing}" "" found)
set(SOJOURN_BPF ${found} CACHE INTERNAL "")
sojourn_feature("BPF" "${missing}")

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

# A sojourn_module of an instrument's C and *.bpf.c files.
function(sojourn_bpf_module name)
    set(sources ${ARGN})
    set(programs ${ARGN})
    list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
    list(FILTER programs INCLUDE REGEX "\\.bpf\\.c$")
    sojourn_module(${name} ${sources})
    sojourn_sees(sojourn_module_${name} instruments)
    foreach(program ${programs})
        sojourn_bpf(sojourn_module_${name} ${program})
    endforeach()
endfunction()
