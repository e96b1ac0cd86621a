sojourn_layer(session USES instruments render store segment stacks analysis model linux base)
sojourn_sees(sojourn_session cli)
target_compile_definitions(sojourn_session PRIVATE SOJOURN_BIN_TO_LIB="${SOJOURN_BIN_TO_LIB}")
