file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_agent(process ${sources})
