/*
 * A thread's call tree. A node is one call path; the open ones form a stack through `under`, which
 * differs from `parent` only where timers overlap. Programs repeat themselves, so each node
 * remembers what was started next, and most starts need no lookup.
 */
#pragma once

#include "base/hash.h"
#include "runtime/regions/names.h"

struct thread_state;

struct node {
    sj_timer handle;
    uint32_t depth; /* Open calls: more than one in direct recursion. */
    struct node *parent;
    struct node *under;
    const char *name;
    struct region_record *record;
    struct node *after_start; /* What was started next after this was started, */
    struct node *after_stop;  /* and after it was stopped. */
    uint32_t level;
    bool counted; /* It may have counters, so the fast paths are not for it. See counters.h. */
    bool inside_itself; /* Of another call of the same timer, whose time includes its own. */

    struct tallies *tallies;
    struct timer *timer;
    struct thread_state *thread;
    struct node *next_of_timer;
    struct node *next_of_thread;
    struct buckets_record
        *rows[BUCKET_ROWS + 1]; /* One more, as an overwritten start may reach it. */
};

struct tree {
    struct node *top;    /* The innermost open node, or the root. NULL before the first region. */
    struct node **guess; /* Never points at NULL: the root stands in. */
    struct node **slots; /* By parent and handle. */
    size_t mask;
    size_t count;
    struct node *root;
    struct node *base; /* What stands in for the root in an OpenMP worker; see teams.c. */
    struct node *nodes;
    /* By handle, starts that could not be kept, so that their stops close nothing else. */
    uint32_t *skipped;
    int64_t skipped_count;
};

static ALWAYS_INLINE struct node **tree_slot(const struct tree *tree, const struct node *parent,
                                             sj_timer handle)
{
    for (size_t at = hash_pair((uintptr_t)parent, handle);; at++) {
        struct node **slot = &tree->slots[at & tree->mask];
        if (!*slot || ((*slot)->parent == parent && (*slot)->handle == handle))
            return slot;
    }
}

/* The rest are called inside the runtime. */

/* Makes the thread ready for regions. False without memory. */
bool tree_prepare(struct thread_state *self);

/* The part of that which gives it a root, and no ledger. */
bool tree_prepare_root(struct tree *tree);

/* Makes a closed node, or the root, the bottom of the stack. */
void tree_set_base(struct tree *tree, struct node *base);

/* Finds or adds a node; NULL, with a drop counted, past a limit. */
struct node *tree_child(struct thread_state *self, struct node *parent, struct timer *timer);

/* The node that a start of `timer` belongs to now; NULL, with a drop counted, past a limit. */
struct node *tree_node_for(struct thread_state *self, struct timer *timer);

/* Gives a node the histogram row that it lacks. NULL without space. */
struct buckets_record *tree_add_row(struct node *node, unsigned row);

/* Adds time in a state to every open region. With `now`, a region that was reset since the last
 * edge gets only its share. */
void tree_book(struct thread_state *self, enum state state, int64_t ns, int64_t now);

/* Zeroes the regions whose timers were reset since this thread last looked. */
void tree_apply_resets(struct thread_state *self);

/* Ends the open calls as unfinished, at the end of their thread. */
void tree_abandon(struct thread_state *self, int64_t now);
