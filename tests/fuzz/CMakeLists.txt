# Under any compiler the targets are compiled, so they do not rot. Only scripts/fuzz links them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    if(SOJOURN_SANITIZE MATCHES fuzzer)
        add_executable(fuzz_${name} ${source})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${source})
    endif()
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(fuzz_${name} PRIVATE
        sojourn_render sojourn_store sojourn_segment sojourn_instruments sojourn_meter sojourn_pmu
        sojourn_stacks)
endforeach()
