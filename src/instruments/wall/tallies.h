/*
 * Writes the sampler's findings to the journal as they come, so that they survive a kill. Tallies
 * grow with distinct stacks and objects. Spans are coarsened whenever they reach their limit.
 */
#pragma once

#include "base/map.h"
#include "instruments/wall/records.h"
#include "segment/writer.h"

/* Set `journal` and `sampling`, and zero the rest. */
struct tallies {
    struct segment_writer *journal;
    struct sampling_record *sampling;
    ARRAY(struct actor_record *) actors;
    ARRAY(uint32_t) latest_spans; /* Of each actor, or NOBODY. */
    ARRAY(struct tally_record *) records;
    struct map index;
    struct map texts;
    ARRAY(struct span) spans;
    ARRAY(struct span_block_record *) blocks; /* A copy of the spans. */
    int64_t grid_ns;
};

/* Each gives a number, or NOBODY without room. */
uint32_t tallies_add_actor(struct tallies *tallies, int64_t pid, int64_t tid);
uint32_t tallies_find(struct tallies *tallies, const struct doing *doing, int64_t at_ns);

/* Negative figures take back what was added. */
void tallies_add(struct tallies *tallies, uint32_t tally, int64_t count, int64_t ns, int64_t at_ns);

/* Makes a text the object. */
void tallies_name(struct tallies *tallies, struct doing *doing, const char *text);

/* Adds a span, unless it says the same as its actor's last one. */
void tallies_note(struct tallies *tallies, struct span span);

/* Corrects the actor's last span with hindsight, but for its start. */
void tallies_amend(struct tallies *tallies, struct span span);

void tallies_free(struct tallies *tallies);
