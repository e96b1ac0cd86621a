sojourn_layer(model USES base LIBRARIES m)
