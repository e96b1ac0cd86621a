#include "runtime/regions/tree.h"

#include "model/records/program.h"
#include "runtime/runtime.h"
#include "runtime/stacks/sampling.h"
#include "segment/image.h"

enum {
    FIRST_SLOTS = 16,
    REGION_LIMIT = 1 << 21
};

static bool grow_slots(struct tree *tree)
{
    size_t count = tree->slots ? (tree->mask + 1) * 4 : FIRST_SLOTS;
    struct node **slots = runtime_obtain(count * sizeof(*slots));
    if (!slots)
        return false;
    tree->slots = slots;
    tree->mask = count - 1;
    for (struct node *node = tree->nodes; node; node = node->next_of_thread)
        *tree_slot(tree, node->parent, node->handle) = node;
    return true;
}

bool tree_prepare_root(struct tree *tree)
{
    if (!tree->root) {
        /* The root has a record of its own, in no segment, so the edges need not tell it apart. */
        struct root {
            struct region_record record;
            struct node node;
        } *root = grow_slots(tree) ? runtime_obtain(sizeof(*root)) : NULL;
        if (!root)
            return false;
        root->node = (struct node){.name = "", .record = &root->record, .after_start = &root->node};
        tree->root = tree->top = &root->node;
        tree->guess = &root->node.after_start;
    }
    return true;
}

bool tree_prepare(struct thread_state *self)
{
    if (!tree_prepare_root(&self->tree))
        return false;
    if (!self->ledger.open) {
        sampling_first_region(self);
        ledger_open(self);
    }
    return true;
}

void tree_set_base(struct tree *tree, struct node *base)
{
    struct node **bottom = &tree->top;
    while ((*bottom)->under)
        bottom = &(*bottom)->under;
    if (*bottom == base)
        return;
    if (tree->base) {
        STORE(tree->base->record->self_ticks, LOAD(tree->base->record->own_self_ticks));
        RELEASE(tree->base->record->is_base, false);
    }

    tree->base = base == tree->root ? NULL : base;
    STORE(base->record->own_self_ticks, LOAD(base->record->self_ticks));
    RELEASE(base->record->is_base, true);
    base->under = NULL;
    STORE(*bottom, base);
    tree->guess = &tree->top->after_start;
}

static struct node *add_node(struct thread_state *self, struct node *parent, struct timer *timer)
{
    struct tree *tree = &self->tree;
    if (parent->level == REGION_DEPTH_LIMIT || LOAD(runtime.region_count) >= REGION_LIMIT) {
        runtime_count_drop(parent->level == REGION_DEPTH_LIMIT ? DROP_TOO_DEEP
                                                               : DROP_TOO_MANY_REGIONS);
        return NULL;
    }

    const struct name_record *name = timer_record(timer);
    if (!name || (tree->count * 2 > tree->mask && !grow_slots(tree)))
        return NULL;

    runtime_lock();
    struct region_record *record = segment_append(&runtime.segment, sizeof(*record));
    struct node *node = record ? runtime_allocate(sizeof(*node)) : NULL;
    if (node) {
        record->thread = self->record->head.offset;
        record->parent = parent->record->head.offset;
        record->name = name->head.offset;
        record->min_ticks = INT64_MAX;
        record->max_ticks = -1;
        record->reset_at = max64(runtime.reset_at, timer->reset_at);
        record_commit(&record->head, RECORD_REGION);
        node->handle = timer->handle;
        node->parent = parent;
        node->name = timer->name;
        node->record = record;
        node->after_start = node->after_stop = tree->root;
        node->level = parent->level + 1;
        for (const struct node *open = tree->top; open; open = open->under)
            node->inside_itself |= open->depth && open->handle == timer->handle;
        node->counted = true;
        node->timer = timer;
        node->thread = self;
        node->next_of_timer = timer->nodes;
        node->next_of_thread = tree->nodes;
        RELEASE(timer->nodes, node);
        tree->nodes = *tree_slot(tree, parent, timer->handle) = node;
        tree->count++;
        BUMP(runtime.region_count, 1);
    }
    runtime_unlock();
    return node;
}

/*
 * Timers that keep overlapping (start a, stop b, start b, stop a, ...) would make ever longer
 * paths. When a step repeats one that is already closed further up the path, that one's node is
 * used again.
 */
static struct node *closed_repeat(const struct tree *tree, sj_timer handle)
{
    const struct node *top = tree->top;
    uint32_t base_level = tree->base ? tree->base->level : 0;
    for (struct node *node = top->parent; node && node->level > base_level; node = node->parent) {
        if (!node->depth && node->handle == handle && node->parent->handle == top->handle)
            return node;
    }
    return NULL;
}

struct node *tree_node_for(struct thread_state *self, struct timer *timer)
{
    struct node *top = self->tree.top;
    if (top->handle == timer->handle && top->depth)
        return top;
    struct node *node = *tree_slot(&self->tree, top, timer->handle);
    if (!node)
        node = closed_repeat(&self->tree, timer->handle);
    return node ? node : add_node(self, top, timer);
}

struct node *tree_child(struct thread_state *self, struct node *parent, struct timer *timer)
{
    struct node *node = *tree_slot(&self->tree, parent, timer->handle);
    return node ? node : add_node(self, parent, timer);
}

struct buckets_record *tree_add_row(struct node *node, unsigned row)
{
    struct buckets_record *record = runtime_append(sizeof(*record));
    if (!record)
        return NULL;
    record->region = node->record->head.offset;
    record->row = row;
    record_commit(&record->head, RECORD_BUCKETS);
    RELEASE(node->rows[row], record);
    return record;
}

void tree_book(struct thread_state *self, enum state state, int64_t ns, int64_t now)
{
    int64_t last_edge = sane(LOAD(self->record->last_edge));
    for (const struct node *node = self->tree.top; ns && node && node->under; node = node->under) {
        DEBUG_ASSERT(node->depth > 0);
        int64_t start = LOAD(node->record->start);
        int64_t share_ns = ns;
        if (start > last_edge && now > last_edge)
            share_ns =
                (int64_t)((double)ns * (double)max64(now - start, 0) / (double)(now - last_edge));
        BUMP(node->record->state_ns[state], share_ns);
    }
}

static void reset_node(const struct node *node, int64_t reset_at)
{
    struct region_record *record = node->record;
    if (node->depth)
        STORE(record->start, max64(LOAD(record->start), reset_at));
    STORE(record->ticks, node->depth ? ~INT64_C(0) : 0);
    STORE(record->self_ticks, 0);
    STORE(record->own_self_ticks, 0);
    STORE(record->calls, 0);
    STORE(record->recursive_calls, 0);
    STORE(record->abandoned_calls, 0);
    STORE(record->abandoned_ticks, 0);
    STORE(record->min_ticks, INT64_MAX);
    STORE(record->max_ticks, -1);
    for (int state = 0; state < STATE_COUNT; state++)
        STORE(record->state_ns[state], 0);
    for (size_t row = 0; row < COUNT_OF(node->rows); row++) {
        for (int column = 0; node->rows[row] && column < BUCKETS_PER_ROW; column++)
            STORE(node->rows[row]->counts[column], 0);
    }
    counters_reset(node);
    RELEASE(record->reset_at, reset_at);
}

void tree_apply_resets(struct thread_state *self)
{
    int64_t last_edge = sane(LOAD(self->record->last_edge));
    for (const struct node *node = self->tree.nodes; node; node = node->next_of_thread) {
        int64_t reset_at = max64(LOAD(runtime.reset_at), LOAD(node->timer->reset_at));
        if (reset_at <= LOAD(node->record->reset_at))
            continue;
        reset_node(node, reset_at);
        /* The coming edge credits it with the whole gap, of which this much came before the reset.
         */
        if (node == self->tree.top && reset_at > last_edge)
            STORE(node->record->self_ticks, last_edge - reset_at);
    }
}

void tree_abandon(struct thread_state *self, int64_t now)
{
    struct tree *tree = &self->tree;
    tree_set_base(tree, tree->root);
    BUMP(tree->top->record->self_ticks, now - LOAD(self->record->last_edge));
    for (; tree->top != tree->root; STORE(tree->top, tree->top->under)) {
        struct region_record *record = tree->top->record;
        int64_t ticks = now - LOAD(record->start);
        timeline_add_call(self, tree->top, ticks, SLOT_UNFINISHED_CALL);
        BUMP(record->abandoned_ticks, ticks);
        BUMP(record->abandoned_calls, tree->top->depth);
        STORE(record->recursion, 0);
        STORE(record->ticks, ~LOAD(record->ticks) + ticks);
        tree->top->depth = 0;
    }

    STORE(self->record->last_edge, now);
    tree->guess = &tree->root->after_start;
    if (tree->skipped_count)
        memset(tree->skipped, 0, TIMER_LIMIT * sizeof(*tree->skipped));
    tree->skipped_count = 0;
}
