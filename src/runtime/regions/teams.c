/*
 * A worker of an OpenMP team opens its regions below the one that started the parallel section.
 *
 * That path is copied into the worker's own tree, and its last node becomes the tree's `base`: the
 * bottom of the stack, in place of the root. It is not open, so it gets no calls and no time. It
 * stays until the next section, because the team's tasks still run after the section's body.
 */
#include "runtime/regions/teams.h"

#include "runtime/stacks/sampling.h"
#include "runtime/threads.h"

const void *sjp_team_parent(void)
{
    const struct thread_state *self = local.self;
    const struct node *top = self && !runtime_was_forked() ? self->tree.top : NULL;
    return top && top->timer ? top : NULL;
}

/* Past a limit, as much of the path as there is room for. */
static struct node *copy_path(struct thread_state *self, const struct node *theirs)
{
    if (!theirs || !theirs->timer)
        return self->tree.root;
    struct node *parent = copy_path(self, theirs->parent);
    struct node *node = tree_child(self, parent, theirs->timer);
    return node ? node : parent;
}

void sjp_team_join(const void *parent)
{
    if ((!parent && !(local.self && local.self->tree.base)) || runtime_enter() < 0)
        return;
    struct thread_state *self = thread_self();
    if (self && tree_prepare_root(&self->tree)) {
        sampling_first_region(self);
        /* Calls left open since an earlier section keep their place, and what follows goes there.
         */
        bool idle = !self->tree.top->under;
        tree_set_base(&self->tree, copy_path(self, idle ? parent : NULL));
    }
    runtime_leave();
}
