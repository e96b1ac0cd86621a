#include "session/recordings.h"

#include "analysis/imbalance/imbalance.h"
#include "analysis/job/job.h"
#include "analysis/losses/losses.h"
#include "base/clock.h"
#include "base/number.h"
#include "model/ops/bottlenecks.h"
#include "model/ops/fold.h"
#include "model/ops/merge.h"
#include "model/ops/order.h"
#include "render/text/rank_faults.h"
#include "render/text/style.h"
#include "store/read_ahead.h"
#include "store/recording.h"
#include "store/repeats.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

enum {
    UNFOLDED_BYTES = 32 << 20,
    LISTED_REGIONS = 300000,
    TOO_MANY_TO_LIST = 1,
    MANY_RECORDINGS = 100, /* From here on the bar shows at once. */
    BAR_WIDTH = 30,
    WORDS_WIDTH = 40, /* Of what stands beside the bar. */
};

struct progress {
    struct style style;
    size_t total;
    int64_t due_ns;
    int width; /* Of what is on the screen. */
};

static void show_progress(struct progress *progress, size_t done)
{
    if (!progress->style.terminal || clock_now_ns() < progress->due_ns)
        return;
    progress->due_ns = clock_now_ns() + PROGRESS_PERIOD_NS;
    char bar[BAR_WIDTH + 1] = "";
    int64_t width = clamp64(progress->style.width - WORDS_WIDTH, 1, BAR_WIDTH);
    memset(bar, '.', width);
    memset(bar, '#', width * done / progress->total);
    progress->width =
        fprintf(stderr, "\rMerging [%s] %s of %s", bar, format_count((int64_t)done).text,
                format_count((int64_t)progress->total).text);
}

static void forget_histograms(struct profile *profile)
{
    FOR_EACH(region, &profile->regions)
        region->histogram = (struct histogram){0};
}

/* With `to_list`, it drops the histograms, and so gives up where it would have to fold. */
static int merge(struct merger *merger, char *const *paths, struct progress *progress, bool to_list,
                 struct error *error)
{
    struct read_ahead *reader = read_ahead_open(paths, progress->total);
    if (!reader)
        return FAIL(error, ENOMEM, "out of memory");
    int result = 0;
    size_t regions = 0;
    struct map seen = {0};
    for (size_t i = 0; result == 0 && i < progress->total && !merger->profile->out_of_memory; i++) {
        show_progress(progress, i);
        struct profile next = {0};
        result = read_ahead_next(reader, &next, error);
        int64_t original = result < 0 ? result : repeats_find(&seen, paths[i], i, &next, error);
        if (original != (int64_t)i) {
            if (original >= 0)
                profile_warn(merger->profile, "%s repeats %s, and is counted once", paths[i],
                             paths[original]);
            result = (int)min64(original, 0);
            profile_free(&next);
            continue;
        }

        regions += next.regions.count + next.wall_samples.count + next.intervals.count +
                   next.mpi_calls.count;
        /* Ranks are much alike, so the first few tell. */
        if (to_list && merger->budget_bytes && regions * progress->total / (i + 1) > LISTED_REGIONS)
            result = TOO_MANY_TO_LIST;
        if (to_list)
            forget_histograms(&next);
        merger_add(merger, &next);
        profile_free(&next);
    }
    map_free(&seen);
    read_ahead_close(reader);
    merger_finish(merger);
    return result;
}

int recordings_load(struct profile *profile, char *const *paths, const struct output *output,
                    struct error *error)
{
    size_t count = 0;
    while (paths[count])
        count++;
    if (count == 1)
        return recording_load(profile, *paths, error);

    struct progress progress = {style_for_stream(stderr), count,
                                count < MANY_RECORDINGS ? clock_now_ns() + PROGRESS_PERIOD_NS : 0};
    render_function *render = output->format->render;
    bool saves = *output->save_path;
    bool may_fold = !output->view.each_thread;
    int result = TOO_MANY_TO_LIST;

    /* JSON and CSV list each region with the percentiles that it has already, so many more fit. */
    if (!saves && (render == render_json || render == render_csv))
        result = merge(&(struct merger){profile, may_fold ? SIZE_MAX : 0}, paths, &progress, true,
                       error);
    struct merger merger = {profile, may_fold ? UNFOLDED_BYTES : 0};
    if (result == TOO_MANY_TO_LIST) {
        profile_free(profile);
        result = merge(&merger, paths, &progress, false, error);
    }

    if (progress.width > 0)
        fprintf(stderr, "\r%*s\r", progress.width - 1, "");
    if (merger.folded && (saves || output->format != formats)) /* Text shows only sums anyway. */
        profile_warn(profile, "like processes and threads are summed, to save memory; the table "
                              "over ranks is exact, and --per-thread keeps everything apart");
    if (profile->rank_regions.count && profile->events.count && profile->runs.count &&
        known(profile->runs.items->rank))
        profile_warn(profile, "the timelines of these recordings were summed; add --per-thread for "
                              "imbalance per step.");
    return result;
}

int recordings_analyse(struct profile *profile, struct profile *whole, const struct filter *filter,
                       struct view *view, struct error *error)
{
    struct rank_faults faults = profile_check_ranks(profile);
    warn_of_rank_faults(profile, &faults);
    profile_combine_bottlenecks(profile);
    profile_find_allocation(profile);

    int result = 0;
    if (filter->thread)
        result = profile_filter(profile, &(struct filter){.thread = filter->thread}, error);
    view->filter = filter;

    /* A region's own time, and so its losses, are known only beside those inside it. */
    bool narrows = filter->region || filter->depth || view->selects_samples;
    if (result == 0 && narrows) {
        profile_find_imbalance(profile);
        profile_blame_slowest_ranks(profile);
        struct profile lighter = *profile;
        lighter.rank_regions.count = 0; /* Only the imbalance needed them. */
        profile_merge(whole, &lighter);
        view->unfiltered = whole;
        result = profile_filter(profile, filter, error);
    }

    if (result == 0) {
        profile_sort_regions(profile, view->sort_key);
        profile_find_imbalance(profile);
        if (!narrows)
            profile_blame_slowest_ranks(profile);
    }
    profile->out_of_memory |= whole->out_of_memory;
    return result;
}

/* UNKNOWN if it is not there. */
static int64_t written_ns(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return UNKNOWN;
    return add_known(clamp64(status.st_mtim.tv_sec, 0, INT64_MAX / NS_PER_S) * NS_PER_S,
                     status.st_mtim.tv_nsec);
}

char *const *recordings_usual(glob_t *found)
{
    static char *const usual[] = {"sojourn.sjr", NULL};
    if (glob("sojourn.[0-9]*.sjr", 0, NULL, found) != 0)
        return usual;
    int64_t usual_ns = written_ns(*usual);
    return !known(usual_ns) || written_ns(found->gl_pathv[0]) > usual_ns ? found->gl_pathv : usual;
}
