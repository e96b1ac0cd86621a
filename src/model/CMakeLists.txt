sojourn_layer(model USES base)
