include(${PROJECT_SOURCE_DIR}/cmake/Collected.cmake)
if(NOT SOJOURN_JAVAC OR NOT SOJOURN_GO OR CMAKE_CROSSCOMPILING OR SOJOURN_SANITIZE)
    return()
endif()

sojourn_collected_programs(program_gc_logs ${SOJOURN_TEST_PROGRAMS} Churn.java churn.go parent.go)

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
add_dependencies(program_gc_logs program_embedded_jvm program_other_jvm)
