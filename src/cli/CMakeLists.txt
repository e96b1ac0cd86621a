file(GLOB sources CONFIGURE_DEPENDS *.c commands/*.c)
add_executable(sojourn_command ${sources})
set_target_properties(sojourn_command PROPERTIES
    OUTPUT_NAME sojourn
    RUNTIME_OUTPUT_DIRECTORY ${SOJOURN_BUILD_BIN})
sojourn_asserts(sojourn_command)
sojourn_sees(sojourn_command cli)
sojourn_uses(sojourn_command top meter instruments session stacks store render analysis model
    segment pmu linux base)
target_include_directories(sojourn_command PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_options(sojourn_command PRIVATE LINKER:--gc-sections LINKER:--as-needed)
install(TARGETS sojourn_command)

if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(manual)
endif()
