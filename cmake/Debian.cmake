# `cpack` in the build folder makes sojourn.deb, and packages of their own for the libraries that
# need the Fortran runtime or an MPI.

set(documents ${CMAKE_INSTALL_DATADIR}/doc/sojourn)
install(FILES README.md DESTINATION ${documents})
install(FILES LICENSE DESTINATION ${documents} RENAME copyright)
install(DIRECTORY docs examples DESTINATION ${documents})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sojourn)
set(CPACK_PACKAGE_CONTACT "The Sojourn authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${SOJOURN_BUILD_LIB})
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME sojourn)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
    "Sojourn samples every thread of a program, on the CPU and off it, and says
what set the elapsed time. It also times named regions, traces locks and
garbage collectors, reads performance counters and meters each CPU.")
# It is loaded on demand, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS libpfm4)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "sojourn-fortran, sojourn-mpi")
# CPack's own shlibs file comes with a warning for each agent.
file(CONFIGURE OUTPUT debian/main/shlibs CONTENT [[
libsojourn 1 sojourn (>= ${PROJECT_VERSION})
libsojourn-gptl 1 sojourn (>= ${PROJECT_VERSION})
]])
file(GLOB CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_LIST_DIR}/debian/* ${PROJECT_BINARY_DIR}/debian/main/shlibs)

# The package sojourn-NAME, which holds libsojourn-NAME.
function(sojourn_binding_package name needs description)
    string(TOUPPER CPACK_DEBIAN_${name} prefix)
    file(CONFIGURE OUTPUT debian/${name}/shlibs
        CONTENT "libsojourn-${name} 1 sojourn-${name} (>= ${PROJECT_VERSION})\n")
    set(${prefix}_DESCRIPTION ${description} PARENT_SCOPE)
    set(${prefix}_PACKAGE_DEPENDS "${needs} (= ${PROJECT_VERSION})" PARENT_SCOPE)
    set(${prefix}_PACKAGE_REPLACES "sojourn (<= 0.1.0)" PARENT_SCOPE)
    set(${prefix}_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/debian/triggers
        ${PROJECT_BINARY_DIR}/debian/${name}/shlibs PARENT_SCOPE)
endfunction()

sojourn_binding_package(fortran sojourn "The Fortran modules mfm_timer and sojourn.")
if(SOJOURN_HAS_FORTRAN)
    set(below_mpi sojourn-fortran)
else()
    set(below_mpi sojourn)
endif()
sojourn_binding_package(mpi ${below_mpi}
    "The library with which an MPI program prints its regions over all ranks.")
include(CPack)
