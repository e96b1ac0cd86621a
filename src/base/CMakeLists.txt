sojourn_layer(base)
target_compile_definitions(sojourn_base PUBLIC SOJOURN_VERSION="${PROJECT_VERSION}")
