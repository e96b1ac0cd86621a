find_program(SOJOURN_JAVAC javac)
find_program(SOJOURN_GO go)
if(NOT SOJOURN_JAVAC OR NOT SOJOURN_GO OR CMAKE_CROSSCOMPILING)
    return()
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(bin ${PROJECT_BINARY_DIR}/bench/bin)
add_custom_command(OUTPUT ${bin}/Trees.class
    COMMAND ${SOJOURN_JAVAC} -d ${bin} ${here}/Trees.java
    DEPENDS Trees.java VERBATIM)
add_custom_command(OUTPUT ${bin}/trees-go
    COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/cache CGO_ENABLED=0
            ${SOJOURN_GO} build -o ${bin}/trees-go ${here}/trees.go
    DEPENDS trees.go VERBATIM)
add_custom_target(bench_gc_logs ALL DEPENDS ${bin}/Trees.class ${bin}/trees-go)
