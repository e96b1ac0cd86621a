sojourn_layer(linux USES base)

# The names of the target's system calls, as far as its headers know them.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
                OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "define SYS_[a-z0-9_]+ " calls "${macros}")
list(TRANSFORM calls REPLACE "define SYS_(.*) " "#ifdef SYS_\\1\nSYSTEM_CALL(\\1)\n#endif\n")
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT generated/system_calls.inc CONTENT "${calls}")
target_include_directories(sojourn_linux PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
