include(${PROJECT_SOURCE_DIR}/cmake/Collected.cmake)
if(SOJOURN_JAVAC AND NOT CMAKE_CROSSCOMPILING AND NOT SOJOURN_SANITIZE)
    sojourn_collected_programs(program_java ${SOJOURN_TEST_PROGRAMS} Scenes.java Turmoil.java)
endif()
