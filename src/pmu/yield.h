/* Asking the background meter for the counters. Safe inside a measured program; may change errno.
 */
#pragma once

/*
 * Returns once the meter is off the counters of `cpu` (-1 for all), or at once if none is running.
 * A daemon that does not answer is given a second, and then left alone for a while. The meter comes
 * back by itself.
 */
void meter_ask_to_yield(int cpu);
