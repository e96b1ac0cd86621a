/* What `sojourn list` prints. */
#pragma once

#include "model/records/event_listing.h"

#include <stdio.h>

void event_listing_print_text(const struct event_listing *listing, FILE *stream);
void event_listing_print_json(const struct event_listing *listing, FILE *stream);
