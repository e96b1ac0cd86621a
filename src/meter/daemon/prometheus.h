/* The meter's totals in Prometheus's text format. */
#pragma once

#include "model/profile.h"

#include <stdio.h>

void prometheus_write(const struct profile *profile, FILE *stream);
