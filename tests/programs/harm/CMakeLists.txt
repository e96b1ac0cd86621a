foreach(name alone numbers small_stacks confined)
    sojourn_test_program(${name} ${name}.c)
    target_link_libraries(program_${name} PRIVATE Sojourn::sojourn)
endforeach()
# Binding a symbol on first use takes kilobytes of stack.
target_link_options(program_small_stacks PRIVATE LINKER:-z,now)

sojourn_test_program(launcher launcher.c)
target_compile_options(program_launcher PRIVATE -fno-sanitize=all)
target_link_options(program_launcher PRIVATE -static -fno-sanitize=all)
