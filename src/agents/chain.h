/*
 * Functions that two agents stand in for. The process agent's comes first. Between libraries it
 * reaches the other by RTLD_NEXT. Within one, the other's exported name is weak and gives way, and
 * it is reached by these names, which are NULL where that agent is not linked in.
 */
#pragma once

#define CHAINED __attribute__((weak, visibility("hidden")))
#define YIELDS_TO_PROCESS_AGENT(inner) __attribute__((weak, alias(#inner), visibility("default")))

CHAINED void locks_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
