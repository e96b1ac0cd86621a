# The assembler reads the page's files, so the build needs neither Node.js nor a network.
set(modules format address dom data samples grid chart bottlenecks flame flame_sources functions
    summary threads regions imbalance job locks collections counters meter lanes gestures timeline
    diff_flame diff main)
list(TRANSFORM modules REPLACE ".+" "page/\\0.js")

set(source "")
set(inputs "")
function(embed symbol)
    string(APPEND source "__asm__(\".pushsection .rodata; .global ${symbol}; .hidden ${symbol}; ${symbol}:\"\n")
    foreach(file ${ARGN})
        string(APPEND source "        \".incbin \\\"${CMAKE_CURRENT_SOURCE_DIR}/${file}\\\";\"\n")
        list(APPEND inputs ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    endforeach()
    set(source "${source}        \".byte 0; .popsection\");\n" PARENT_SCOPE)
    set(inputs ${inputs} PARENT_SCOPE)
endfunction()
embed(html_styles page/page.css)
embed(html_modules ${modules})
embed(uplot_styles vendor/uplot/uPlot.min.css)
embed(uplot_script vendor/uplot/uPlot.iife.min.js)
embed(uplot_licence vendor/uplot/LICENSE)

set(assets ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
file(GENERATE OUTPUT ${assets} CONTENT "${source}")
# Link-time optimisation does not see the symbols that such a file defines.
set_source_files_properties(${assets} PROPERTIES OBJECT_DEPENDS "${inputs}" COMPILE_OPTIONS -fno-lto)
add_library(sojourn_page STATIC ${assets})
install(FILES vendor/uplot/LICENSE TYPE DOC RENAME LICENSE.uPlot)
