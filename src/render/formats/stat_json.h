/* Counters as `perf stat -j` has them: an object a line, with its keys and its spacing. */
#pragma once

#include "render/text/stat.h"

void stat_print_json(const struct counter *counters, size_t count, const struct stat_layout *layout,
                     FILE *stream);
