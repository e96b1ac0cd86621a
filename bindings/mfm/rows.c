#include "rows.h"

#include "base/map.h"
#include "model/ops/order.h"
#include "model/ops/paths.h"
#include "model/ops/workers.h"

struct collector {
    const struct profile *profile;
    const char *only;
    struct timer_rows *rows;
    struct map seen;         /* Rows, by place and thread. */
    int64_t *thread_numbers; /* By the profile's thread. */
};

static struct timer_row empty_row(const char *name)
{
    struct timer_row row = {.thread = UNKNOWN};
    record_clear(LIST_regions, &row.sum);
    row.sum.name = name;
    row.sum.calls = row.sum.open = row.sum.time.wall_ns = 0;
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        row.values[i] = UNKNOWN;
    return row;
}

static int compare_tids(const void *left, const void *right, void *threads)
{
    const struct thread *a = (struct thread *)threads + *(const int64_t *)left;
    const struct thread *b = (struct thread *)threads + *(const int64_t *)right;
    return compare64(known_or(a->tid, INT64_MAX), known_or(b->tid, INT64_MAX));
}

/* Those with any timer, so that a thread has the same number whichever is printed. Or NULL. */
static int64_t *number_threads(const struct profile *profile)
{
    int64_t *numbers = calloc(profile->threads.count + 1, sizeof(*numbers));
    int64_t *others = calloc(profile->threads.count + 1, sizeof(*others));
    if (!numbers || !others) {
        free(numbers);
        free(others);
        return NULL;
    }
    size_t count = 0;
    FOR_EACH(region, &profile->regions) {
        if (numbers[region->thread] ||
            thread_is_main(&profile->threads.items[region->thread], profile->processes.items))
            continue;
        others[count++] = region->thread;
        numbers[region->thread] = true;
    }
    qsort_r(others, count, sizeof(*others), compare_tids, profile->threads.items);
    for (size_t i = 0; i < count; i++)
        numbers[others[i]] = (int64_t)i + 1;
    free(others);
    return numbers;
}

/* Valid until the next call. NULL without memory. */
static struct timer_row *row_for(struct collector *collector, int64_t place, int64_t thread,
                                 const struct region *region)
{
    struct timer_row row = empty_row(region->name);
    row.place = place;
    row.thread = thread;
    for (int64_t up = region->parent; !collector->only && known(up);
         up = collector->profile->regions.items[up].parent)
        row.indent++;

    int64_t index = ARRAY_INTERN(collector->rows, &collector->seen, place, thread, row);
    return known(index) ? &collector->rows->items[index] : NULL;
}

static void add_counter(struct timer_row *row, const struct region_counter *counter)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (strcmp(counter->event, mfm_measures[i].event) == 0)
            row->values[i] = add_known(row->values[i], counter->value);
    }
}

/* Adds a region's calls, or else one of its counters, to its thread's row and to the sum. */
static bool add(struct collector *collector, int64_t place, struct region region,
                const struct region_counter *counter)
{
    if (collector->only && strcmp(collector->only, region.name) != 0)
        return true;
    const int64_t threads[] = {UNKNOWN, collector->thread_numbers[region.thread]};
    region.histogram = (struct histogram){0};
    for (size_t i = 0; i < (region_is_unused(&region) ? 1 : COUNT_OF(threads)); i++) {
        struct timer_row *row = row_for(collector, place, threads[i], &region);
        if (!row)
            return false;
        if (counter)
            add_counter(row, counter);
        else
            region_merge(&row->sum, NULL, &region);
    }
    return true;
}

static bool add_all(struct collector *collector, const struct paths *paths)
{
    const struct profile *profile = collector->profile;
    const struct region *regions = profile->regions.items;
    size_t *order = regions_in_tree_order(paths->tree.items, paths->tree.count, NULL);
    int64_t *places = calloc(paths->tree.count + 1, sizeof(*places));
    bool added = order && places;
    for (size_t i = 0; added && !collector->only && i < paths->tree.count; i++)
        places[order[i]] = (int64_t)i;
    for (size_t i = 0; added && i < profile->regions.count; i++)
        added = add(collector, places[paths->of_region[i]], regions[i], NULL);
    FOR_EACH(counter, &profile->region_counters)
        added = added && add(collector, places[paths->of_region[counter->region]],
                             regions[counter->region], counter);
    free(order);
    free(places);
    return added;
}

static int compare_rows(const void *left, const void *right)
{
    const struct timer_row *a = left;
    const struct timer_row *b = right;
    return a->place != b->place ? compare64(a->place, b->place) : compare64(a->thread, b->thread);
}

/* The sum of one thread says nothing more. */
static void drop_sums_of_one(struct timer_rows *rows)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct timer_row *row = &rows->items[i];
        bool has_one = i + 1 < rows->count && row[1].place == row->place &&
                       (i + 2 == rows->count || row[2].place != row->place);
        if (known(row->thread) || !has_one)
            rows->items[kept++] = *row;
    }
    rows->count = kept;
}

bool timer_rows_collect(struct timer_rows *rows, struct profile *profile, const char *only)
{
    struct collector collector = {profile, only, rows, .thread_numbers = number_threads(profile)};
    struct paths paths = {0};
    bool collected = collector.thread_numbers && profile_place_workers(profile) &&
                     paths_build(&paths, profile) && add_all(&collector, &paths);
    if (collected && only && !rows->count)
        collected = row_for(&collector, 0, UNKNOWN, &(struct region){.name = only});
    ARRAY_SORT(rows, compare_rows);
    drop_sums_of_one(rows);
    paths_free(&paths);
    map_free(&collector.seen);
    free(collector.thread_numbers);
    return collected;
}
