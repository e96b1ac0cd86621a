pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/instruments/[^/]*/bpf/")
sojourn_layer(instruments SOURCES ${sources}
    USES session render segment stacks analysis model pmu linux base LIBRARIES PkgConfig::ZLIB PkgConfig::JANSSON)

if(SOJOURN_BPF)
    add_subdirectory(gc/bpf)
    add_subdirectory(locks/bpf)
endif()
