# It needs neither MPI nor Fortran to build, and brings neither into a program.
file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_binding_library(gptl ${sources})
sojourn_sees(sojourn_gptl runtime)
sojourn_uses(sojourn_gptl base)
target_compile_options(sojourn_gptl PRIVATE -fno-plt)
target_link_libraries(sojourn_gptl PRIVATE Threads::Threads m)

# A folder of their own, so that they hide no installed GPTL's.
set(built ${SOJOURN_BUILD_AGENTS}/gptl)
set(installed ${SOJOURN_AGENT_DIR}/gptl)
foreach(header gptl.h gptlmpi.h gptl.inc)
    configure_file(${header} ${built}/${header} COPYONLY)
    install(FILES ${header} DESTINATION ${installed})
endforeach()
target_include_directories(sojourn_gptl INTERFACE
    $<BUILD_INTERFACE:${built}> $<INSTALL_INTERFACE:${installed}>)

if(SOJOURN_HAS_FORTRAN)
    # The module has no code: only its .mod file is wanted.
    add_library(sojourn_gptl_module OBJECT gptl.f)
    set_target_properties(sojourn_gptl_module PROPERTIES Fortran_MODULE_DIRECTORY ${built})
    add_dependencies(sojourn_gptl sojourn_gptl_module)
    install(FILES ${built}/gptl.mod DESTINATION ${installed})
endif()
sojourn_install_pkg_config(sojourn-gptl "GPTL's timers, as Sojourn's regions"
    CFLAGS "-I\${libdir}/sojourn/gptl" LIBRARIES -lsojourn-gptl REQUIRES sojourn)
