# What the command and the daemon share, and what can be tested without a machine to watch.
file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_layer(meter SOURCES ${sources} USES base model)
