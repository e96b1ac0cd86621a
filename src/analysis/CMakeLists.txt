sojourn_layer(analysis USES model base LIBRARIES m)

# No measured program compares runs or walks a critical path.
file(GLOB outside CONFIGURE_DEPENDS diff/*.c wall/*.c)
set_source_files_properties(${outside} PROPERTIES COMPILE_OPTIONS -UNDEBUG)
