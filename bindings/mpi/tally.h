/* The times of some ranks by call path. Its size follows the paths, and not the ranks. */
#pragma once

#include "base/map.h"
#include "model/profile.h"

/* A zeroed one is empty. A failure sets the profile's `out_of_memory`. */
struct tally {
    struct profile profile; /* Its regions are the paths, with only a name and a parent. */
    ARRAY(struct spread) spreads;
    struct map paths;
};

/* Adds this process's regions so far. */
void tally_add_own(struct tally *tally, int64_t rank);

/* To free; NULL after a failure. */
char *tally_pack(const struct tally *tally, size_t *size);
void tally_add_packed(struct tally *tally, const char *bytes, size_t size);

/* The table, to free; NULL after a failure. */
char *tally_format(struct tally *tally, int ranks);

void tally_free(struct tally *tally);
