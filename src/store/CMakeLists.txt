pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
sojourn_layer(store USES model linux base LIBRARIES PkgConfig::SQLITE Threads::Threads)
