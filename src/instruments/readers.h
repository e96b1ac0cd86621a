/* How the instruments' records get into a profile. */
#pragma once

#include "session/assemble.h"

extern const struct readers instrument_readers;
