include(${PROJECT_SOURCE_DIR}/cmake/Collected.cmake)
if(SOJOURN_JAVAC AND SOJOURN_GO AND NOT CMAKE_CROSSCOMPILING)
    sojourn_collected_programs(bench_gc_logs ${PROJECT_BINARY_DIR}/bench/bin Trees.java trees.go)
endif()
