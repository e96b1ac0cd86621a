# The writer is the command's own objects with another main, so the tables cannot differ.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(sojourn_manual ${sources} $<TARGET_OBJECTS:sojourn_command>)
sojourn_sees(sojourn_manual cli base model analysis render)
get_target_property(libraries sojourn_command LINK_LIBRARIES)
target_link_libraries(sojourn_manual PRIVATE ${libraries})
add_dependencies(sojourn_manual sojourn_command)
target_link_options(sojourn_manual PRIVATE LINKER:--wrap=main LINKER:--gc-sections)

set(manual ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual}/man1)
add_custom_command(OUTPUT ${manual}/sojourn.bash COMMAND sojourn_manual ${manual} DEPENDS sojourn_manual)
add_custom_target(manual ALL DEPENDS ${manual}/sojourn.bash)

install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/sojourn.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME sojourn)
install(FILES ${manual}/_sojourn DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
