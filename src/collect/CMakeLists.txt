sojourn_layer(collect USES base model segment kernel pmu)
target_compile_definitions(sojourn_collect PRIVATE SOJOURN_BIN_TO_LIB="${SOJOURN_BIN_TO_LIB}")
