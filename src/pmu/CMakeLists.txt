sojourn_layer(pmu USES linux base LIBRARIES ${CMAKE_DL_LIBS})

# Only the header is needed here: the library is loaded when a name calls for it.
find_path(SOJOURN_LIBPFM_INCLUDE perfmon/pfmlib.h)
if(SOJOURN_LIBPFM_INCLUDE)
    target_include_directories(sojourn_pmu SYSTEM PRIVATE ${SOJOURN_LIBPFM_INCLUDE})
    target_compile_definitions(sojourn_pmu PRIVATE SOJOURN_HAS_LIBPFM)
    sojourn_feature("libpfm4 event names" "")
else()
    sojourn_feature("libpfm4 event names" "install libpfm4-dev")
endif()
