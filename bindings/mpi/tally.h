/* The times of some ranks by call path. Its size follows the paths, and not the ranks. */
#pragma once

#include "base/map.h"
#include "model/profile.h"

struct tally_path {
    struct spread spread;
    int64_t first_rank; /* The lowest that entered it, */
    int64_t end_rank;   /* and the next above that which did not. */
};

/* A zeroed one is empty. A failure sets the profile's `out_of_memory`. */
struct tally {
    struct profile profile; /* Its regions are the paths, with only a name and a parent. */
    ARRAY(struct tally_path) spreads;
    struct map paths;
};

/* Adds this process's regions so far. */
void tally_add_own(struct tally *tally, int64_t rank);

/* To free; NULL after a failure. */
char *tally_pack(const struct tally *tally, size_t *size);

/* Its ranks must follow those that the tally has. */
void tally_add_packed(struct tally *tally, const char *bytes, size_t size);

/* The table, to free; NULL after a failure. */
char *tally_format(struct tally *tally, int ranks);

void tally_free(struct tally *tally);
