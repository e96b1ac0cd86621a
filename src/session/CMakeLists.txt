sojourn_layer(session USES render store segment stacks analysis model linux base)
target_compile_definitions(sojourn_session PRIVATE SOJOURN_BIN_TO_LIB="${SOJOURN_BIN_TO_LIB}")
