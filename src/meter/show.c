#include "meter/show.h"

#include "base/clock.h"
#include "base/meter_paths.h"
#include "meter/client.h"
#include "meter/history/history.h"
#include "meter/timestamp.h"
#include "model/ops/arrange.h"
#include "pmu/cpus.h"
#include "render/text/report.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int parse_timestamp(const char *option, const char *text, int64_t now_ms, int64_t *time_ms,
                           struct error *error)
{
    if (!text)
        return 0;
    *time_ms = timestamp_parse(text, now_ms);
    if (known(*time_ms))
        return 0;
    return FAIL(error, EINVAL,
                "%s takes a time such as 10m, 2h, 14:30, yesterday or '2026-03-01 14:30', not '%s'",
                option, text);
}

static int parse_window(const struct meter_query *query, render_function *render,
                        struct history_window *window, struct error *error)
{
    int64_t now_ms = clock_read_ns(CLOCK_REALTIME) / NS_PER_MS;
    bool wants_steps = render != render_json && render != render_csv;
    *window =
        (struct history_window){0, INT64_MAX, wants_steps ? HISTORY_ANY_STEP : HISTORY_NO_STEPS};

    int result = parse_timestamp("--since", query->since, now_ms, &window->since_ms, error);
    if (result == 0)
        result = parse_timestamp("--until", query->until, now_ms, &window->until_ms, error);
    if (result < 0)
        return result;
    if (query->since && window->since_ms >= window->until_ms)
        return FAIL(error, EINVAL, "--since %s is not before --until %s", query->since,
                    query->until);

    int64_t step_ns;
    if (query->step && number_parse_duration(query->step, &step_ns))
        window->step_ms = step_ns / NS_PER_MS;
    if (query->step && window->step_ms <= 0)
        return FAIL(error, EINVAL, "--step takes a length of time such as 30s or 5m, not '%s'",
                    query->step);
    return 0;
}

static int read_history(const struct meter_query *query, render_function *render,
                        struct profile *profile, struct error *error)
{
    struct history_window window;
    char path[PATH_MAX];
    if (!meter_history_path(path))
        return FAIL(error, ENAMETOOLONG, "SOJOURN_METER_DIR is too long");

    int result = parse_window(query, render, &window, error);
    if (result == 0)
        result = history_read(path, window, profile, error);
    if (result == 0 && !profile->meter.count)
        profile_warn(profile, "History has nothing in that window.");
    return result;
}

static int read_totals(const struct meter_query *query, struct profile *profile,
                       struct error *error)
{
    if (query->step)
        return FAIL(error, EINVAL, "--step is for history; add --since");
    int result = meter_fetch(profile, METER_PATIENCE_MS, error);
    if (result == -ENOENT)
        error_format(error, "%s, or read history with --since", error->message);
    profile_add_run(profile, "sojourn meter", clock_read_ns(CLOCK_REALTIME));
    if (result == 0 && !profile->meter_entries.count)
        profile_warn(profile, "No CPU has been on yet; `sojourn meter all` turns them on.");
    return result;
}

static int keep_cpus(struct profile *profile, const char *list, struct error *error)
{
    struct cpus cpus;
    if (!cpus_parse(list, &cpus))
        return FAIL(error, EINVAL, "--cpu takes a list such as 0,4-7, not '%s'", list);
    bool *keep = calloc(profile->meter.count + 1, sizeof(*keep));
    if (!keep)
        return FAIL(error, ENOMEM, "out of memory");

    for (size_t i = 0; i < profile->meter.count; i++)
        keep[i] = cpus_has(&cpus, (int)profile->meter.items[i].cpu);
    bool had_entries = profile->meter_entries.count;
    profile_keep(profile, LIST_meter, keep);
    free(keep);
    if (had_entries && !profile->meter_entries.count)
        profile_warn(profile, "There are no figures for CPU %s.", list);
    return 0;
}

int meter_show(const struct meter_query *query, struct output *output, struct error *error)
{
    struct profile profile = {0};
    output->shareable = true;

    int result = output_open(output, stdout, getpid(), error);
    render_function *render = result == 0 ? output->format->render : NULL;
    if (render == render_trace || render == render_pprof || render == render_folded)
        result = FAIL(error, EINVAL, "%s has no place for the meter; use text, json, csv or html",
                      output->format->name);
    if (result == 0)
        result = query->since || query->until ? read_history(query, render, &profile, error)
                                              : read_totals(query, &profile, error);
    if (result == 0 && query->cpus)
        result = keep_cpus(&profile, query->cpus, error);
    output->view.each_thread = query->cpus;

    result = output_conclude(output, &profile, query->step ? render_meter_steps : render_meter_text,
                             result, error);
    profile_free(&profile);
    return result;
}
