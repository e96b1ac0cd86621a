# Each C file here is a program of its own, built as build/examples/NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(example_${name} PRIVATE Sojourn::sojourn Threads::Threads)
endforeach()
sojourn_add_folders(.)
