sojourn_layer(model USES linux base LIBRARIES m)
