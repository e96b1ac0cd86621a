/* Writes each frame and each stack to the journal once. */
#pragma once

#include "stacks/records.h"
#include "stacks/stacks.h"

/* Zero all but the journal. */
struct stack_table {
    struct segment_writer *journal;
    struct map texts; /* And files, by their address. */
    struct map frames;
    struct map stacks;
    struct stacks_record *last;
    size_t last_count;
};

uint32_t stack_table_add(struct stack_table *table, const struct walk *walk);
/* `text` must be one that lasts. */
void stack_table_notice(struct stack_table *table, const char *text);
void stack_table_free(struct stack_table *table);
