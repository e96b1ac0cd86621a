# What other projects need to build against an installed tree, wherever it is moved.

include(CMakePackageConfigHelpers)

function(sojourn_install_pkg_config name description)
    cmake_parse_arguments(ARG "" "CFLAGS;LIBRARIES;REQUIRES" "" ${ARGN})
    file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    set(file ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${file} @ONLY)
    install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(sojourn_install_cmake_package)
    set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/Sojourn)
    set(version ${PROJECT_BINARY_DIR}/SojournConfigVersion.cmake)
    write_basic_package_version_file(${version} COMPATIBILITY AnyNewerVersion)
    install(FILES ${PROJECT_SOURCE_DIR}/cmake/SojournConfig.cmake ${version}
            DESTINATION ${destination})
    get_cmake_property(components COMPONENTS)
    foreach(component ${components})
        install(EXPORT Sojourn-${component} NAMESPACE Sojourn:: DESTINATION ${destination}
                COMPONENT ${component})
    endforeach()
endfunction()
