# The hooks declare the little that they use of each runtime, so building needs none of them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_agent(gc ${sources} ../process/provider.c)
sojourn_sees(sojourn_agent_gc model)
configure_file(node.cjs ${SOJOURN_BUILD_AGENTS}/gc-node.cjs COPYONLY)
install(FILES node.cjs DESTINATION ${SOJOURN_AGENT_DIR} RENAME gc-node.cjs)
