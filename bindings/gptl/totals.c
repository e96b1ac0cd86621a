#include "totals.h"

static int compare_paths(const void *left, const void *right)
{
    const struct gptl_path *a = left;
    const struct gptl_path *b = right;
    return a->tid != b->tid ? compare64(a->tid, b->tid) : compare64(a->order, b->order);
}

static void add_path(struct gptl_path *sum, const struct gptl_path *path)
{
    sum->calls += path->calls;
    sum->recursive_calls += path->recursive_calls;
    sum->wall_ns = add_known(sum->wall_ns, path->wall_ns);
    sum->open |= path->open;
    sum->max_ns = max64(sum->max_ns, path->max_ns);
    if (known(path->min_ns))
        sum->min_ns = min64(known_or(sum->min_ns, INT64_MAX), path->min_ns);
}

/* `paths` have thread numbers in place of ids. False without memory. */
static bool add_paths(struct totals *totals, const gptl_paths *paths, struct map *places,
                      struct map *nested)
{
    FOR_EACH(path, paths) {
        if (path->tid < 0)
            continue;
        const char *name = pool_intern(&totals->names, path->name, SIZE_MAX);
        struct total fresh = {(int)path->tid, {.name = name, .min_ns = UNKNOWN, .max_ns = UNKNOWN}};
        int64_t child = ARRAY_INTERN(&totals->list, places, path->tid, (uintptr_t)name, fresh);
        if (!name || !known(child))
            return false;
        add_path(&totals->list.items[child].sum, path);

        const char *above =
            path->parent ? pool_intern(&totals->names, path->parent, SIZE_MAX) : NULL;
        int64_t parent = map_get(places, path->tid, (uintptr_t)above);
        size_t before = totals->nestings.count;
        if (!known(ARRAY_INTERN(&totals->nestings, nested, parent, child,
                                (struct nesting){parent, child})))
            return false;
        totals->list.items[child].parent_count += totals->nestings.count > before;
    }
    return true;
}

int totals_collect(struct totals *totals, const char *function, const char *name)
{
    if (!gptl_settings.initialized)
        return gptl_fail(function, "GPTLinitialize was not called");

    gptl_paths paths = {0};
    bool collected = sjp_gptl_paths(name, &paths) == 0 && gptl_given_paths(name, &paths) == 0;
    FOR_EACH(path, &paths)
        path->tid = gptl_thread_number(path->tid);
    ARRAY_SORT(&paths, compare_paths);

    struct map places = {0};
    struct map nested = {0};
    collected = collected && add_paths(totals, &paths, &places, &nested);
    map_free(&places);
    map_free(&nested);
    ARRAY_FREE(&paths);
    return collected ? 0 : gptl_fail(function, "out of memory");
}

void totals_free(struct totals *totals)
{
    ARRAY_FREE(&totals->list);
    ARRAY_FREE(&totals->nestings);
    pool_free(&totals->names);
}
