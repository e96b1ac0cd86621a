#include "top/threads.h"

#include "base/number.h"
#include "instruments/readers.h"
#include "instruments/wall/wall.h"
#include "linux/switches.h"
#include "render/text/sections/bottlenecks.h"
#include "session/session.h"

#include <string.h>

/* Long enough for a few CPU samples of a thread that runs. */
#define SAMPLING_NS (100 * NS_PER_MS)
enum {
    SAMPLING_HZ = 100
};

void threads_poll(int64_t pid, struct profile *profile)
{
    /* The first perf event on a system is slow to open, so one stays for as long as we run. */
    static void *warm_page;
    if (!warm_page)
        warm_page = switches_map();

    struct wall wall = {.rate_hz = SAMPLING_HZ};
    struct instrument sampler = wall_instrument(&wall);
    struct session session = {.target = {pid, SAMPLING_NS},
                              .instruments = &sampler,
                              .instrument_count = 1,
                              .readers = &instrument_readers};

    profile_free(profile);
    if (session_profile(&session, &(struct error){0}) == 0)
        *profile = session.profile;
    else
        profile_free(&session.profile);
}

static bool has_function(const struct profile *profile, const struct wall_sample *sample)
{
    return known(sample->stack) &&
           strcmp(stack_frame(profile, sample->stack)->function, NOT_SAMPLED) != 0;
}

/* The longest, unless it is time on or for a CPU that has no stack and another such has one. */
static bool tells_more(const struct profile *profile, const struct wall_sample *sample,
                       const struct wall_sample *other)
{
    bool both_runnable = !sample->cause && !other->cause;
    if (both_runnable && has_function(profile, sample) != has_function(profile, other))
        return has_function(profile, sample);
    return sample->wall_ns > other->wall_ns;
}

static void print_thread(const struct profile *profile, const struct wall_sample *sample,
                         const struct style *style, FILE *stream)
{
    const struct thread *thread = &profile->threads.items[sample->thread];
    struct sentence line = {0};
    say(&line, "%s (%s): ", thread->name, format_integer(thread->tid).text);
    say_what_and_where(&line, profile,
                       &(struct bottleneck){.state = sample->state,
                                            .cause = sample->cause,
                                            .object = sample->object,
                                            .stack = sample->stack});
    style_print_paragraph(stream, style, "  ", line.text);
}

void threads_print(const struct profile *profile, const struct style *style, FILE *stream)
{
    const struct wall_sample **best = calloc(profile->threads.count + 1, sizeof(*best));
    if (!best)
        return;
    FOR_EACH(sample, &profile->wall_samples) {
        if (!best[sample->thread] || tells_more(profile, sample, best[sample->thread]))
            best[sample->thread] = sample;
    }

    if (profile->wall_samples.count)
        fprintf(stream, "\n%sNow%s\n", style_bold(style), style_plain(style));
    for (size_t i = 0; i < profile->threads.count; i++) {
        if (best[i])
            print_thread(profile, best[i], style, stream);
    }
    free((void *)best);

    FOR_EACH(warning, &profile->warnings)
        style_print_paragraph(stream, style, "Note: ", warning->text);
}
