# The Java and Go programs that the tests and benchmarks trace.
find_program(SOJOURN_JAVAC javac)
find_program(SOJOURN_GO go)

# Builds NAME.java into FOLDER/NAME.class, and NAME.go into FOLDER/NAME-go, which is static.
function(sojourn_collected_programs target folder)
    set(outputs)
    foreach(source ${ARGN})
        get_filename_component(name ${source} NAME_WE)
        if(source MATCHES "\\.java$")
            set(output ${folder}/${name}.class)
            # The oldest class file that the JVMs under test must load.
            set(command ${SOJOURN_JAVAC} --release 11 -d ${folder})
        else()
            set(output ${folder}/${name}-go)
            set(command ${CMAKE_COMMAND} -E env GOCACHE=${PROJECT_BINARY_DIR}/go-cache CGO_ENABLED=0
                ${SOJOURN_GO} build -o ${output})
        endif()
        add_custom_command(OUTPUT ${output}
            COMMAND ${command} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            DEPENDS ${source} VERBATIM)
        list(APPEND outputs ${output})
    endforeach()
    add_custom_target(${target} ALL DEPENDS ${outputs})
endfunction()
