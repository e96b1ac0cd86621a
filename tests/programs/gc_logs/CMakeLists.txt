find_program(SOJOURN_JAVAC javac)
find_program(SOJOURN_GO go)
if(NOT SOJOURN_JAVAC OR NOT SOJOURN_GO OR CMAKE_CROSSCOMPILING OR SOJOURN_SANITIZE)
    return()
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT ${SOJOURN_TEST_PROGRAMS}/Churn.class
    COMMAND ${SOJOURN_JAVAC} -d ${SOJOURN_TEST_PROGRAMS} ${here}/Churn.java
    DEPENDS Churn.java VERBATIM)
add_custom_command(OUTPUT ${SOJOURN_TEST_PROGRAMS}/churn-go
    COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/cache CGO_ENABLED=0
            ${SOJOURN_GO} build -o ${SOJOURN_TEST_PROGRAMS}/churn-go ${here}/churn.go
    DEPENDS churn.go VERBATIM)

get_filename_component(jdk ${SOJOURN_JAVAC} REALPATH)
get_filename_component(jdk ${jdk}/../.. ABSOLUTE)
sojourn_test_program(embedded_jvm embedded_jvm.c)
target_link_libraries(program_embedded_jvm PRIVATE ${jdk}/lib/server/libjvm.so)
add_library(program_other_jvm SHARED other_jvm.c)
set_target_properties(program_other_jvm PROPERTIES
    OUTPUT_NAME jvm
    LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_TEST_PROGRAMS}/other_jvm)
foreach(target program_embedded_jvm program_other_jvm)
    target_include_directories(${target} SYSTEM PRIVATE ${jdk}/include ${jdk}/include/linux)
endforeach()

add_custom_target(program_gc_logs ALL
    DEPENDS ${SOJOURN_TEST_PROGRAMS}/Churn.class ${SOJOURN_TEST_PROGRAMS}/churn-go)
add_dependencies(program_gc_logs program_embedded_jvm program_other_jvm)
