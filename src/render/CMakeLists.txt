# Plain text needs only libc, so that the library can print it from inside a program.
file(GLOB_RECURSE text_sources CONFIGURE_DEPENDS text/*.c)
sojourn_layer(text SOURCES ${text_sources} USES analysis model linux base)

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
add_subdirectory(html)
file(GLOB format_sources CONFIGURE_DEPENDS formats/*.c)
sojourn_layer(render SOURCES ${format_sources} USES analysis model linux base
    LIBRARIES sojourn_text sojourn_page PkgConfig::JANSSON PkgConfig::ZLIB)
