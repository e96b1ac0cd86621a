sojourn_layer(segment USES base model)
