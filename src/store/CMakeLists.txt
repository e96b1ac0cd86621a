pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_layer(store SOURCES ${sources} USES model linux base
    LIBRARIES PkgConfig::SQLITE Threads::Threads)

# The blank recording that save.c starts from. A cross build cannot run its maker, and does without.
set(blank ${CMAKE_CURRENT_BINARY_DIR}/blank.inc)
if(CMAKE_CROSSCOMPILING)
    file(CONFIGURE OUTPUT ${blank} CONTENT 0)
else()
    add_executable(sojourn_blank blank/main.c tables.c)
    sojourn_sees(sojourn_blank store)
    sojourn_uses(sojourn_blank model linux base)
    target_link_libraries(sojourn_blank PRIVATE PkgConfig::SQLITE)
    add_custom_command(OUTPUT ${blank} COMMAND sojourn_blank ${blank} DEPENDS sojourn_blank)
endif()
target_sources(sojourn_store PRIVATE ${blank})
target_include_directories(sojourn_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
