/* Turns the journal's stacks into a profile's, with inlined functions and lines. */
#pragma once

#include "model/profile.h"
#include "segment/image.h"

/* Both must outlive it. NULL without memory, which the others accept. */
struct stack_namer *stack_namer_open(const struct segment_image *journal, struct profile *profile);

/* The profile's stack for an id from stacks_intern. UNKNOWN for 0, or if its record is damaged. */
int64_t stack_namer_get(struct stack_namer *namer, uint32_t id);

/* The same with the offset of each address in its function, so that no two call sites are merged.
 */
int64_t stack_namer_get_sites(struct stack_namer *namer, uint32_t id);

void stack_namer_close(struct stack_namer *namer);
