# Optional parts: what is off and why, for the configure summary and for `sojourn doctor`.

# `missing` is empty if the part is built, and else says what to install.
function(sojourn_feature name missing)
    if(missing AND SOJOURN_REQUIRE_ALL)
        message(FATAL_ERROR "${name} cannot be built: ${missing}")
    endif()
    set_property(GLOBAL APPEND PROPERTY SOJOURN_FEATURES "${name}|${missing}")
endfunction()

function(sojourn_summarise_features)
    get_property(features GLOBAL PROPERTY SOJOURN_FEATURES)
    set(rows "")
    foreach(feature ${features})
        string(REGEX MATCH "^([^|]*)\\|(.*)$" matched "${feature}")
        string(APPEND rows "{\"${CMAKE_MATCH_1}\", \"${CMAKE_MATCH_2}\"},\n")
        if(CMAKE_MATCH_2)
            message(STATUS "Sojourn: ${CMAKE_MATCH_1}: off (${CMAKE_MATCH_2})")
        else()
            message(STATUS "Sojourn: ${CMAKE_MATCH_1}: on")
        endif()
    endforeach()
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/features.inc CONTENT "${rows}")
endfunction()
