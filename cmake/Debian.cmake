# `cpack` in the build folder makes a .deb.

set(documents ${CMAKE_INSTALL_DATADIR}/doc/sojourn)
install(FILES README.md DESTINATION ${documents})
install(FILES LICENSE DESTINATION ${documents} RENAME copyright)
install(DIRECTORY docs examples DESTINATION ${documents})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sojourn)
set(CPACK_PACKAGE_CONTACT "The Sojourn authors")
set(CPACK_PACKAGE_DESCRIPTION
    "For each thread and named region, Sojourn splits wall time into running,
spinning, blocked on a lock, in garbage collection, waiting for a CPU and
asleep. It also reads performance counters and meters each CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded on demand, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libpfm4)
# CPack's own shlibs file comes with a warning for each agent.
file(CONFIGURE OUTPUT debian/shlibs CONTENT [[
libsojourn 1 sojourn (>= ${PROJECT_VERSION})
libsojourn-fortran 1 sojourn (>= ${PROJECT_VERSION})
libsojourn-gptl 1 sojourn (>= ${PROJECT_VERSION})
libsojourn-mpi 1 sojourn (>= ${PROJECT_VERSION})
]])
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_LIST_DIR}/debian/* ${PROJECT_BINARY_DIR}/debian/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
