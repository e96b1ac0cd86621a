#include "model/ops/order.h"

#include "model/ops/arrange.h"

#include <string.h>

struct sorting {
    const struct region *regions;
    size_t offset; /* Of the figure to sort by; 0 for none. */
    bool by_name;
};

static size_t figure_offset(const char *key)
{
    static const struct {
        const char *key;
        size_t offset;
    } figures[] = {
        {"calls", offsetof(struct region, calls)},  {"wall", offsetof(struct region, time.wall_ns)},
        {"self", offsetof(struct region, self_ns)}, {"min", offsetof(struct region, min_ns)},
        {"mean", offsetof(struct region, mean_ns)}, {"max", offsetof(struct region, max_ns)},
        {"p50", offsetof(struct region, p50_ns)},   {"p90", offsetof(struct region, p90_ns)},
        {"p99", offsetof(struct region, p99_ns)},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        if (strcmp(key, figures[i].key) == 0)
            return figures[i].offset;
    }
    for (int state = 0; state < STATE_COUNT; state++) {
        if (strcmp(key, state_styles[state].name) == 0)
            return offsetof(struct region, time.state_ns) + state * sizeof(int64_t);
    }
    return 0;
}

bool sort_key_exists(const char *key)
{
    return figure_offset(key) || strcmp(key, "name") == 0 || strcmp(key, "first") == 0;
}

static int compare_regions(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    const struct region *a = &sorting->regions[*(const size_t *)left];
    const struct region *b = &sorting->regions[*(const size_t *)right];
    int order = compare64(a->thread, b->thread);
    if (!order && sorting->by_name)
        order = strcmp(a->name, b->name);
    if (!order && sorting->offset)
        order = compare64(FIELD_IN(b, sorting, int64_t), FIELD_IN(a, sorting, int64_t));
    return order ? order : compare64(a - sorting->regions, b - sorting->regions);
}

size_t *regions_in_tree_order(const struct region *regions, size_t count, const char *key)
{
    size_t *order = calloc(count + 1, sizeof(*order));
    struct links {
        int64_t child;
        int64_t sibling;
    } *links = calloc(count + 1, sizeof(*links));
    if (!order || !links) {
        free(order);
        free(links);
        return NULL;
    }
    for (size_t i = 0; i <= count; i++) {
        order[i] = i;
        links[i] = (struct links){UNKNOWN, UNKNOWN};
    }
    struct sorting sorting = {regions, key ? figure_offset(key) : 0,
                              key && strcmp(key, "name") == 0};
    size_t sorted = 1;
    while (sorted < count && compare_regions(&order[sorted - 1], &order[sorted], &sorting) < 0)
        sorted++;
    if (sorted < count)
        qsort_r(order, count, sizeof(*order), compare_regions, &sorting);

    /* The entry after the last is the parent of those that have none. */
    for (size_t i = count; i-- > 0;) {
        struct links *parent = &links[known_or(regions[order[i]].parent, (int64_t)count)];
        links[order[i]].sibling = parent->child;
        parent->child = (int64_t)order[i];
    }
    size_t placed = 0;
    for (int64_t at = links[count].child; known(at);) {
        order[placed++] = at;
        int64_t next = links[at].child;
        for (; !known(next) && known(at); at = regions[at].parent)
            next = links[at].sibling;
        at = next;
    }
    free(links);
    return order;
}

void profile_sort_regions(struct profile *profile, const char *key)
{
    size_t *order = regions_in_tree_order(profile->regions.items, profile->regions.count, key);
    if (order)
        profile_reorder(profile, LIST_regions, order);
    profile->out_of_memory |= !order;
    free(order);
}
