#include "cli/recordings.h"

#include "base/clock.h"
#include "base/number.h"
#include "model/fold.h"
#include "render/text/style.h"
#include "store/recording.h"

#include <string.h>
#include <unistd.h>

#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

enum {
    UNFOLDED_BYTES = 32 << 20,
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

static int load_several(struct profile *profile, char *const *paths, size_t count, bool may_fold,
                        struct error *error)
{
    struct merger merger = {profile, may_fold ? UNFOLDED_BYTES : 0};
    struct progress progress = {style_for_stream(stderr), count,
                                count < MANY_RECORDINGS ? clock_now_ns() + PROGRESS_PERIOD_NS : 0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < count && !profile->out_of_memory; i++) {
        show_progress(&progress, i);
        struct profile next = {0};
        result = recording_load(&next, paths[i], error);
        merger_add(&merger, &next);
        profile_free(&next);
    }
    if (progress.width > 0)
        fprintf(stderr, "\r%*s\r", progress.width - 1, "");
    merger_finish(&merger);
    if (merger.folded)
        profile_warn(profile, "like processes and threads are summed, to save memory; the times of "
                              "each rank are exact, and --per-thread keeps everything apart");
    return result;
}

char *const *recordings_usual(glob_t *found)
{
    static char *const usual[] = {"sojourn.sjr", NULL};
    if (access(*usual, F_OK) != 0 && glob("sojourn.[0-9]*.sjr", 0, NULL, found) == 0)
        return found->gl_pathv;
    return usual;
}

int recordings_load(struct profile *profile, char *const *paths, bool may_fold, struct error *error)
{
    size_t count = 0;
    while (paths[count])
        count++;
    return count == 1 ? recording_load(profile, *paths, error)
                      : load_several(profile, paths, count, may_fold, error);
}
