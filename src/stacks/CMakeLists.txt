sojourn_layer(stacks USES model linux base)
