# Each test_*.sh runs in the emulated aarch64 guest. They share one cross-build.
set(test_guest ${PROJECT_SOURCE_DIR}/scripts/test-guest)
add_test(NAME guest.prepare COMMAND ${test_guest} --prepare)
set_tests_properties(guest.prepare PROPERTIES LABELS plain TIMEOUT 1200 FIXTURES_SETUP guest COST 100)

file(GLOB scripts CONFIGURE_DEPENDS test_*.sh)
foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    string(REGEX REPLACE "^test_" "guest." name ${name})
    add_test(NAME ${name} COMMAND ${test_guest} ${script})
    set_tests_properties(${name} PROPERTIES LABELS plain TIMEOUT 900 FIXTURES_REQUIRED guest COST 50)
endforeach()
