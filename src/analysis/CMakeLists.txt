sojourn_layer(analysis USES model base LIBRARIES m)
