/*
 * Imbalance over ranks, step by step, from the timeline. When a different rank is slow in each
 * step, the totals are even and yet every step waits.
 *
 * A step is one call of the outermost repeated region that all ranks call equally often, or of one
 * inside it in which they are seen to keep pace. Only durations are compared, so the hosts' clocks
 * need not agree.
 */
#include "analysis/imbalance/imbalance.h"

#include "model/ops/paths.h"

#include <assert.h>

/* Ranks keep pace if this much of the slowest calls fits before every rank's next one. */
#define PACED_SHARE 0.9

/* A region's finished calls that the timeline has. Their numbers are consecutive. */
struct calls {
    const struct event **items;
    int64_t count;
};

/* A rank's part in one path: that of its slowest thread. */
struct member {
    int64_t path;
    int64_t rank;
    int64_t wall_ns;
    int64_t region;
    int64_t step; /* The region whose calls are its steps. */
    int64_t next; /* Of its calls, the first not yet counted. */
    double total_ns;
    bool was_slowest;
};

struct finder {
    struct profile *profile;
    struct calls *calls; /* By region. */
    int64_t *step_paths; /* By path: the path whose calls are its steps, or UNKNOWN. */
    const struct paths *paths;
    struct member *team; /* Of the path at hand. */
    size_t size;
};

/* Numbers of calls, with both ends. */
struct range {
    int64_t first;
    int64_t last;
};

static const struct event *call_numbered(const struct calls *calls, int64_t number)
{
    assert(number >= calls->items[0]->call && number - calls->items[0]->call < calls->count);
    return calls->items[number - calls->items[0]->call];
}

static int64_t end_of(const struct event *event)
{
    return add_known(event->start_ns, event->duration_ns);
}

/* The steps that the whole team has. None if they do not make equally many, give or take a last. */
static struct range shared_steps(const struct finder *finder)
{
    struct range range = {1, INT64_MAX};
    int64_t most = 0;
    for (size_t i = 0; i < finder->size; i++) {
        const struct member *member = &finder->team[i];
        const struct calls *steps = &finder->calls[member->step];
        if (!steps->count)
            return (struct range){0, 0};

        /* The oldest step of a ring that wrapped may have lost calls from inside it. */
        bool cut =
            member->step != member->region && finder->calls[member->region].items[0]->call > 1;
        range.first = max64(range.first, add_known(steps->items[0]->call, cut));
        range.last = min64(range.last, steps->items[steps->count - 1]->call);
        most = max64(most, steps->items[steps->count - 1]->call);
    }
    return most - range.last <= 1 ? range : (struct range){0, 0};
}

struct rhythm {
    bool paced;
    bool waiting;
};

static struct rhythm find_rhythm(const struct finder *finder, struct range range)
{
    double slowest_ns = 0;
    double fitting_ns = 0;
    double start_scatter_ns = 0;
    double end_scatter_ns = 0;
    for (int64_t number = range.first; number < range.last; number++) {
        int64_t longest_ns = 0;
        struct range starts = {INT64_MAX, 0};
        struct range ends = {INT64_MAX, 0};
        for (size_t i = 0; i < finder->size; i++) {
            const struct calls *calls = &finder->calls[finder->team[i].region];
            const struct event *call = call_numbered(calls, number);
            const struct event *next = call_numbered(calls, number + 1);
            int64_t start_ns = add_known(next->start_ns, -call->start_ns);
            int64_t end_ns = add_known(end_of(next), -end_of(call));
            starts = (struct range){min64(starts.first, start_ns), max64(starts.last, start_ns)};
            ends = (struct range){min64(ends.first, end_ns), max64(ends.last, end_ns)};
            longest_ns = max64(longest_ns, call->duration_ns);
        }

        slowest_ns += (double)longest_ns;
        fitting_ns += (double)min64(longest_ns, starts.first);
        start_scatter_ns += (double)starts.last - (double)starts.first;
        end_scatter_ns += (double)ends.last - (double)ends.first;
    }
    return (struct rhythm){fitting_ns >= PACED_SHARE * slowest_ns,
                           end_scatter_ns < start_scatter_ns / 2};
}

/* Steps must be asked for in order. */
static double time_in_step(const struct finder *finder, struct member *member, int64_t number)
{
    const struct event *step = call_numbered(&finder->calls[member->step], number);
    const struct calls *calls = &finder->calls[member->region];
    if (member->step == member->region)
        return (double)step->duration_ns;

    double ns = 0;
    for (; member->next < calls->count && calls->items[member->next]->start_ns < end_of(step);
         member->next++) {
        if (calls->items[member->next]->start_ns >= step->start_ns)
            ns += (double)calls->items[member->next]->duration_ns;
    }
    return ns;
}

static int64_t whole_ns(double ns)
{
    return ns <= 0 ? 0 : to_int64(ns + 0.5);
}

static void add_row(struct finder *finder, struct range range, bool waiting)
{
    struct step_imbalance *row = PROFILE_ADD(finder->profile, step_imbalance);
    if (!row)
        return;
    *row = (struct step_imbalance){finder->team->region, finder->team->step, (int64_t)finder->size,
                                   range.last - range.first + 1, .waiting = waiting};

    double max_ns = 0;
    double mean_ns = 0;
    double worst_ns = -1;
    for (int64_t step = 0; step < row->steps; step++) {
        struct member *slowest = finder->team;
        double slowest_ns = 0;
        double sum_ns = 0;
        for (struct member *member = finder->team; member < finder->team + finder->size; member++) {
            double ns = time_in_step(finder, member, range.first + step);
            member->total_ns += ns;
            sum_ns += ns;
            slowest = ns > slowest_ns ? member : slowest;
            slowest_ns = ns > slowest_ns ? ns : slowest_ns;
        }

        row->slowest_ranks += slowest_ns > 0 && !slowest->was_slowest;
        slowest->was_slowest |= slowest_ns > 0;
        max_ns += slowest_ns;
        mean_ns += sum_ns / (double)finder->size;
        if (slowest_ns - sum_ns / (double)finder->size > worst_ns) {
            worst_ns = slowest_ns - sum_ns / (double)finder->size;
            row->worst_step = range.first + step;
            row->worst_rank = slowest->rank;
        }
    }

    row->max_ns = row->hidden_ns = whole_ns(max_ns);
    row->mean_ns = whole_ns(mean_ns);
    row->lost_ns = row->max_ns - row->mean_ns;
    for (size_t i = 0; i < finder->size; i++)
        row->hidden_ns = min64(row->hidden_ns, whole_ns(max_ns - finder->team[i].total_ns));
}

/* Makes the calls of `path`, which lies above the team's, its steps. */
static struct range steps_above(struct finder *finder, int64_t path)
{
    for (struct member *member = finder->team; member < finder->team + finder->size; member++) {
        while (finder->paths->of_region[member->step] != path)
            member->step = finder->profile->regions.items[member->step].parent;
    }
    return shared_steps(finder);
}

static void study_path(struct finder *finder)
{
    int64_t path = finder->team->path;
    int64_t parent = finder->paths->tree.items[path].parent;
    int64_t above = known(parent) ? finder->step_paths[parent] : UNKNOWN;
    struct range range = shared_steps(finder);
    struct rhythm rhythm = find_rhythm(finder, range);

    finder->step_paths[path] = above;
    if (range.last > range.first && (!known(above) || rhythm.paced))
        finder->step_paths[path] = path;
    else if (known(above))
        range = steps_above(finder, above);
    if (range.last > range.first)
        add_row(finder, range, rhythm.waiting);
}

static int compare_calls(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    return a->region != b->region ? compare64(a->region, b->region) : compare64(a->call, b->call);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->path != b->path)
        return compare64(a->path, b->path);
    return a->rank != b->rank ? compare64(a->rank, b->rank) : compare64(b->wall_ns, a->wall_ns);
}

static void index_calls(struct finder *finder, const struct event **sorted)
{
    size_t count = 0;
    FOR_EACH(event, &finder->profile->events) {
        if (event->call > 0 && known(event->region))
            sorted[count++] = event;
    }
    qsort((void *)sorted, count, sizeof(*sorted), compare_calls);
    for (size_t i = 0; i < count; i++) {
        struct calls *calls = &finder->calls[sorted[i]->region];
        if (!calls->count || sorted[i]->call - 1 != sorted[i - 1]->call)
            *calls = (struct calls){&sorted[i], 0};
        calls->count++;
    }
}

static void study_paths(struct finder *finder, struct member *members)
{
    const struct profile *profile = finder->profile;
    size_t count = 0;
    for (size_t i = 0; i < profile->regions.count; i++) {
        const struct region *region = &profile->regions.items[i];
        int64_t rank = thread_process(profile, region->thread)->rank;
        if (known(rank) && finder->calls[i].count)
            members[count++] = (struct member){finder->paths->of_region[i], rank,
                                               region->time.wall_ns, (int64_t)i, (int64_t)i};
    }

    qsort(members, count, sizeof(*members), compare_members);
    for (size_t i = 0; i < finder->paths->tree.count; i++)
        finder->step_paths[i] = UNKNOWN;
    for (size_t i = 0; i < count;) {
        finder->team = &members[i];
        for (finder->size = 0; i < count && members[i].path == finder->team->path; i++) {
            if (!finder->size || members[i].rank != finder->team[finder->size - 1].rank)
                finder->team[finder->size++] = members[i];
        }
        if (finder->size > 1)
            study_path(finder);
    }
}

void profile_find_step_imbalance(struct profile *profile, const struct paths *paths)
{
    if (!profile->events.count || profile->rank_regions.count) /* Folded timelines are mixed. */
        return;

    struct finder finder = {
        .profile = profile,
        .calls = calloc(profile->regions.count + 1, sizeof(*finder.calls)),
        .step_paths = calloc(paths->tree.count + 1, sizeof(*finder.step_paths)),
        .paths = paths,
    };
    const struct event **sorted = calloc(profile->events.count, sizeof(*sorted));
    struct member *members = calloc(profile->regions.count + 1, sizeof(*members));
    if (finder.calls && finder.step_paths && sorted && members) {
        index_calls(&finder, sorted);
        study_paths(&finder, members);
    } else {
        profile->out_of_memory = true;
    }

    free(finder.calls);
    free(finder.step_paths);
    free((void *)sorted);
    free(members);
}
