pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
find_library(SOJOURN_IBERTY iberty REQUIRED)
find_path(SOJOURN_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

sojourn_layer(stacks USES segment model linux base
    LIBRARIES PkgConfig::LIBDW PkgConfig::ZLIB ${SOJOURN_IBERTY})
target_include_directories(sojourn_stacks SYSTEM PRIVATE ${SOJOURN_IBERTY_INCLUDE})
