# The copy that `sojourn` puts on PYTHONPATH. pip builds its own from this folder.
# Any Python's headers will do, as the module keeps to the stable ABI.
pkg_check_modules(PYTHON QUIET python3>=3.8)
if(NOT PYTHON_FOUND)
    sojourn_feature("Python module" "install python3-dev")
    return()
endif()
sojourn_feature("Python module" "")

set(package ${SOJOURN_BUILD_AGENTS}/python/sojourn)
set(destination ${SOJOURN_AGENT_DIR}/python/sojourn)
add_library(sojourn_python MODULE native.c)
set_target_properties(sojourn_python PROPERTIES
    PREFIX ""
    OUTPUT_NAME _native.abi3
    LIBRARY_OUTPUT_DIRECTORY ${package}
    BUILD_RPATH "$ORIGIN/../../.."
    INSTALL_RPATH "$ORIGIN/../../..")
target_include_directories(sojourn_python SYSTEM PRIVATE ${PYTHON_INCLUDE_DIRS})
target_link_libraries(sojourn_python PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS sojourn_python LIBRARY DESTINATION ${destination})
foreach(file __init__.py _decorator.py _native.pyi py.typed)
    configure_file(sojourn/${file} ${package}/${file} COPYONLY)
    install(FILES sojourn/${file} DESTINATION ${destination})
endforeach()
