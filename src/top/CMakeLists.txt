file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_layer(top SOURCES ${sources} USES meter instruments session text segment analysis model linux base)
sojourn_sees(sojourn_top render)

pkg_check_modules(NCURSES REQUIRED ncursesw)
sojourn_module(screen screen/display.c screen/pane.c)
sojourn_sees(sojourn_module_screen top session segment render)
# Without ncurses' flags for compiling, which include an _XOPEN_SOURCE.
target_link_libraries(sojourn_module_screen PRIVATE sojourn_text ${NCURSES_LINK_LIBRARIES})
target_compile_definitions(sojourn_module_screen PRIVATE NCURSES_WIDECHAR=1)
