/* lockstat's -l and -f: keeps only the lock events and samples of certain locks and functions. */
#pragma once

#include "model/profile.h"

/* The samples of -I, which lockstat treats as one more kind of event. */
#define EVENT_PROFILE EVENT_COUNT

/* NAME, NAME,SIZE, 0xADDRESS or 0xADDRESS,SIZE. A name may have the shell's wildcards. */
struct selector {
    char name[512]; /* Empty for an address. */
    uint64_t address;
    uint64_t size; /* 0 for all of a symbol. */
};

/* An empty list allows everything. */
struct lock_filter {
    ARRAY(struct selector) locks;
    ARRAY(struct selector) functions;
    uint32_t unwanted_events; /* A set of enum lock_event and EVENT_PROFILE. */
    const char *space;        /* NULL for both. */
};

int selector_parse(struct selector *selector, const char *text, struct error *error);

/* Returns whether that left nothing of something. */
bool lock_filter_apply(const struct lock_filter *filter, struct profile *profile);

void lock_filter_free(struct lock_filter *filter);

/* The length of the name of the array or kind of object that a lock is in. */
size_t lock_family_length(const char *lock);
