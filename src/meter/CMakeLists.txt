# The command's side, what it shares with the daemon, and what can be tested without a machine to watch.
file(GLOB sources CONFIGURE_DEPENDS *.c history/*.c)
sojourn_layer(meter SOURCES ${sources} USES session store render analysis model pmu linux base)

# The daemon is a program of its own, so that its libraries do not slow the command's start.
file(GLOB sources CONFIGURE_DEPENDS daemon/*.c conditions/*.c)
add_executable(sojourn_meter_daemon ${sources} bpf/absent.c)
set_target_properties(sojourn_meter_daemon PROPERTIES
    OUTPUT_NAME sojourn-meter
    RUNTIME_OUTPUT_DIRECTORY ${SOJOURN_BUILD_AGENTS})
sojourn_asserts(sojourn_meter_daemon)
sojourn_uses(sojourn_meter_daemon meter store pmu model linux base)
target_link_libraries(sojourn_meter_daemon PRIVATE Threads::Threads)
target_link_options(sojourn_meter_daemon PRIVATE LINKER:--gc-sections LINKER:--as-needed)
install(TARGETS sojourn_meter_daemon RUNTIME DESTINATION ${SOJOURN_AGENT_DIR})

if(SOJOURN_BPF)
    add_subdirectory(bpf)
    target_compile_definitions(sojourn_meter_daemon PRIVATE HAVE_BPF)
    target_link_libraries(sojourn_meter_daemon PRIVATE sojourn_meter_probes)
endif()

pkg_check_modules(MICROHTTPD QUIET IMPORTED_TARGET libmicrohttpd>=0.9.71)
if(MICROHTTPD_FOUND)
    target_compile_definitions(sojourn_meter_daemon PRIVATE HAVE_MICROHTTPD)
    target_link_libraries(sojourn_meter_daemon PRIVATE PkgConfig::MICROHTTPD)
    sojourn_feature("Prometheus" "")
else()
    sojourn_feature("Prometheus" "install libmicrohttpd-dev")
endif()

# systemd looks under lib/, whatever the folder of libraries is called.
install(FILES systemd/sojourn-meter.service DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME sojourn.conf)
