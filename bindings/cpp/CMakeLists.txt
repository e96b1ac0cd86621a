install(FILES ${PROJECT_SOURCE_DIR}/include/sojourn.hpp TYPE INCLUDE)
