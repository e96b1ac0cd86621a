sojourn_layer(segment USES model linux base)
