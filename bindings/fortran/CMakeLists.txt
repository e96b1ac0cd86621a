if(NOT SOJOURN_HAS_FORTRAN)
    sojourn_feature("Fortran modules" "install gfortran")
    return()
endif()
sojourn_feature("Fortran modules" "")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME fortran)
sojourn_binding_library(fortran mfm_timer.f sojourn.f90 units.f90 mfm_calls.c native_calls.c)
sojourn_sees(sojourn_fortran base)
configure_file(mfm_timer.inc ${SOJOURN_BUILD_MODULES}/mfm_timer.inc COPYONLY)
target_include_directories(sojourn_fortran INTERFACE
    $<BUILD_INTERFACE:${SOJOURN_BUILD_MODULES}>
    $<INSTALL_INTERFACE:${SOJOURN_MODULE_DIR}>)

install(FILES mfm_timer.inc ${SOJOURN_BUILD_MODULES}/mfm_timer.mod ${SOJOURN_BUILD_MODULES}/sojourn.mod
        DESTINATION ${SOJOURN_MODULE_DIR})
sojourn_install_pkg_config(sojourn-fortran "The Fortran modules mfm_timer and sojourn"
    CFLAGS "-I\${libdir}/sojourn/fortran" LIBRARIES -lsojourn-fortran REQUIRES sojourn)
