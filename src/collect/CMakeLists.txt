pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
sojourn_layer(collect USES base model segment kernel pmu LIBRARIES PkgConfig::ZLIB)
target_compile_definitions(sojourn_collect PRIVATE SOJOURN_BIN_TO_LIB="${SOJOURN_BIN_TO_LIB}")
