sojourn_layer(linux USES base)
