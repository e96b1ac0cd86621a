include(${PROJECT_SOURCE_DIR}/cmake/Collected.cmake)
if(SOJOURN_JAVAC AND NOT CMAKE_CROSSCOMPILING)
    sojourn_collected_programs(bench_java ${PROJECT_BINARY_DIR}/bench/bin Chores.java)
endif()
