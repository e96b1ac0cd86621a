/* Names the locks and the code that one segment's records point at. */
#pragma once

#include "base/map.h"
#include "model/profile.h"
#include "segment/image.h"
#include "segment/locks.h"

/* Set the first two, and zero the rest. */
struct lock_namer {
    const struct segment_image *image;
    struct profile *profile;
    ARRAY(const struct module_record *) modules;
    struct map names; /* Given by the program, by address. */
    struct map texts; /* Already worked out. */
};

void lock_namer_prepare(struct lock_namer *namer);
void lock_namer_free(struct lock_namer *namer);

/*
 * At most `depth` frames, from the first that is not a lock's wrapper. UNKNOWN if there
 * are no frames. `as_of` is the offset of the record, since addresses are reused after dlclose.
 */
int64_t lock_namer_stack(struct lock_namer *namer, const uint64_t *frames, size_t count,
                         size_t depth, uint32_t as_of);

/* The call site with which a stack begins, or NULL. */
const char *lock_namer_site(struct lock_namer *namer, int64_t stack);

const char *lock_namer_lock(struct lock_namer *namer, uint64_t address,
                            const struct lock_record *record);

/* NULL for a lock that has none. */
const char *lock_namer_address(struct lock_namer *namer, uint64_t address);
