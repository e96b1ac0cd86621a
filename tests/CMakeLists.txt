# tests/LAYER/test_*.c     cmocka tests of one folder of src/: the label `unit`, the target unit_tests
# tests/e2e/**/test_*.py   tests of the built command, each file one CTest test
# tests/programs/*.c       programs for those to run, linked with libsojourn
# A folder that needs more has a CMakeLists.txt of its own.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(SOJOURN_PYTHON python3 HINTS /usr/bin REQUIRED)
set(SOJOURN_TEST_PROGRAMS ${PROJECT_BINARY_DIR}/tests/programs)

add_custom_target(unit_tests)

function(sojourn_unit_test source)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(layer ${folder} NAME)
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE "test_" "${layer}." name ${name})
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name} PRIVATE sojourn_${layer} sojourn_analysis PkgConfig::CMOCKA m)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

add_library(no_leak_check OBJECT support/no_leak_check.c)
target_compile_options(no_leak_check PRIVATE -fno-sanitize=all)

# build/tests/programs/NAME, as the target program_NAME.
function(sojourn_test_program name)
    add_executable(program_${name} ${ARGN})
    set_target_properties(program_${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${SOJOURN_TEST_PROGRAMS})
    target_include_directories(program_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(program_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(program_${name} PRIVATE LINKER:--as-needed)
    target_link_libraries(program_${name} PRIVATE no_leak_check)
endfunction()

# A line "# labels: threaded plain" in the file gives the test those labels. `threaded` tests also
# run under ThreadSanitizer. `plain` ones run only without sanitizers, which would add nothing.
# `alone` ones run beside no other test, whose use of the CPUs would be their true bottleneck.
function(sojourn_end_to_end_test source)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/tests/e2e ${source})
    string(REGEX REPLACE "(^|/)test_(.*)\\.py$" "\\1\\2" name ${name})
    string(REPLACE "/" "." name e2e.${name})
    file(STRINGS ${source} labels REGEX "^# labels: ")
    string(REPLACE "# labels: " "" labels "${labels}")
    string(REPLACE " " ";" labels "${labels}")
    add_test(NAME ${name} COMMAND ${SOJOURN_PYTHON} -B ${source} -v)
    set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 600 ENVIRONMENT
        "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests;SOJOURN_BUILD=${PROJECT_BINARY_DIR}")
    if(alone IN_LIST labels)
        set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS */test_*.c)
foreach(source ${sources})
    sojourn_unit_test(${source})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    sojourn_test_program(${name} ${source})
    target_link_libraries(program_${name} PRIVATE Sojourn::sojourn)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS test_*.py)
list(FILTER sources INCLUDE REGEX "/tests/e2e/")
foreach(source ${sources})
    sojourn_end_to_end_test(${source})
endforeach()

sojourn_add_folders(.)
sojourn_add_folders(programs)
