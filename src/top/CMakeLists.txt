pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET GLOBAL ncursesw)
# Only ncurses' own flags for compiling: they include an _XOPEN_SOURCE that others must not inherit.
sojourn_layer(top USES meter instruments session text segment analysis model linux base
    LIBRARIES ${NCURSES_LINK_LIBRARIES})
sojourn_sees(sojourn_top render)
target_compile_definitions(sojourn_top PRIVATE NCURSES_WIDECHAR=1)
