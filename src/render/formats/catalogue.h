/* What `sojourn list` prints. */
#pragma once

#include "model/records/catalogue.h"

#include <stdio.h>

void catalogue_print_text(const struct catalogue *catalogue, FILE *stream);
void catalogue_print_json(const struct catalogue *catalogue, FILE *stream);
