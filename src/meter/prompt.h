/* Control words, from the arguments, the / prompt or stdin. */
#pragma once

#include <stdbool.h>

/* Obeys a line of words, or for NULL each line of stdin. False after a mistake, which it reports.
 */
bool meter_control(const char *line);
