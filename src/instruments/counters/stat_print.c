/* What `sojourn stat` prints around its counters. */
#include "base/number.h"
#include "base/text.h"
#include "instruments/counters/stat_job.h"
#include "render/formats/stat_json.h"
#include "render/text/report.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

enum {
    INTERVALS_PER_TITLE = 25
};

static bool is_perf_layout(const struct stat_job *job)
{
    return job->output.format == formats;
}

static void print_counters(const struct stat_job *job, const struct counter *counters, size_t count,
                           FILE *stream)
{
    (job->layout.json_lines ? stat_print_json : stat_print_counters)(counters, count, &job->layout,
                                                                     stream);
}

static bool is_for_people(const struct stat_job *job)
{
    return !job->layout.separator && !job->layout.json_lines;
}

int stat_open_output(struct stat_job *job, int64_t pid, struct error *error)
{
    struct output *output = &job->output;
    if (!output->format_name && !is_for_people(job))
        output->format_name = "text"; /* perf's own JSON or CSV, whatever the file's name. */
    output->append = job->append;
    output->inputs = job->command;

    int result = output_open(output, stderr, pid, error);
    if (result < 0)
        return result;
    if (output->format->render == render_pprof || output->format->render == render_folded)
        return FAIL(error, EINVAL, "%s has no place for counts; use text, json or csv",
                    output->format->name);

    output->view.table = "counters";
    job->layout.thousands =
        !job->plain_numbers && (job->layout.thousands || output->view.style.terminal);
    return 0;
}

static FILE *begin(struct stat_job *job)
{
    FILE *stream = output_begin(&job->output);
    time_t started =
        (time_t)(known_or(profile_started_unix_ns(&job->profile), time(NULL) * NS_PER_S) /
                 NS_PER_S);
    char date[32];
    if (*job->output.file_path && !job->parts_printed && !job->layout.json_lines &&
        ctime_r(&started, date))
        fprintf(stream, "# started on %s\n", date);
    return stream;
}

/* Returns where the new counters begin. */
static size_t add_counters(struct stat_job *job, int64_t interval_end_ns)
{
    struct profile *profile = &job->profile;
    size_t first = profile->counters.count;
    counting_report(&job->counting, interval_end_ns, profile);
    for (size_t i = first; job->has_tenure && i < profile->counters.count; i++) {
        char range[2 * sizeof(struct figure)];
        if (tenure_describe(&job->tenure, job->counting.rows.items[i - first].event, range,
                            sizeof(range)))
            profile->counters.items[i].range = profile_text(profile, range);
    }
    return first;
}

void stat_report_interval(struct stat_job *job, int64_t end_ns)
{
    struct profile *profile = &job->profile;
    size_t first = add_counters(job, end_ns);
    if (!is_perf_layout(job) || profile->counters.count == first)
        return;

    FILE *stream = begin(job);
    if (job->parts_printed++ % INTERVALS_PER_TITLE == 0 && is_for_people(job))
        stat_print_titles(&profile->counters.items[first], stream);
    print_counters(job, &profile->counters.items[first], profile->counters.count - first, stream);
    fflush(stream);
    /* So that it can count for days. */
    if (!*job->output.save_path)
        profile->counters.count = 0;
}

static struct figure seconds(long double ns)
{
    return format_decimal((double)(ns / NS_PER_S), 9);
}

static void print_times(const struct stat_job *job, const struct average *elapsed_ns, FILE *stream)
{
    double error_ns = average_error(elapsed_ns);
    if (!isnan(error_ns)) {
        fprintf(stream, "\n %17s +- %s seconds time elapsed  ( +-%6s%% )\n",
                seconds(elapsed_ns->mean).text, seconds(error_ns).text,
                format_decimal(100 * error_ns / (double)elapsed_ns->mean, 2).text);
        return;
    }

    fprintf(stream, "\n %17s seconds time elapsed\n", seconds(elapsed_ns->mean).text);
    if (job->user_ns.count)
        fprintf(stream, "\n %17s seconds user\n %17s seconds sys\n",
                seconds(job->user_ns.mean).text, seconds(job->system_ns.mean).text);
}

static void print_totals(struct stat_job *job, const struct average *elapsed_ns, FILE *stream)
{
    const struct profile *profile = &job->profile;
    if (is_for_people(job)) {
        fputs("\n Performance counter stats for ", stream);
        text_print(stream, job->subject, INT_MAX);
        if (job->runs > 1)
            fprintf(stream, " (%s runs)", format_integer(job->runs_done).text);
        fputs(":\n\n", stream);
    }

    print_counters(job, profile->counters.items, profile->counters.count, stream);
    if (!is_for_people(job))
        return;

    stat_print_tenures(profile->counters.items, profile->counters.count, &job->output.view.style,
                       stream);
    print_times(job, elapsed_ns, stream);
}

void stat_report_run(struct stat_job *job)
{
    struct average elapsed_ns = job->counting.elapsed_ns;
    add_counters(job, UNKNOWN);
    FILE *stream = begin(job);
    print_totals(job, &elapsed_ns, stream);
    fflush(stream);
    job->parts_printed++;
    job->profile.counters.count = 0;
    job->user_ns = job->system_ns = (struct average){0};
}

static int print_report(struct stat_job *job, const struct average *elapsed_ns, struct error *error)
{
    FILE *stream = begin(job);
    if (!job->interval_ns)
        print_totals(job, elapsed_ns, stream);
    if (is_for_people(job)) {
        report_print_notices(&job->profile, &job->output.view, stream);
        fputc('\n', stream);
    } else if (*job->output.file_path && !job->layout.json_lines) {
        /* Readers of perf's files skip comments; readers of its stderr have never met one. */
        FOR_EACH(warning, &job->profile.warnings) {
            fputs("# ", stream);
            text_print(stream, warning->text, INT_MAX);
            fputc('\n', stream);
        }
    }
    return output_close(&job->output, error);
}

int stat_report(struct stat_job *job, struct error *error)
{
    struct average elapsed_ns = job->counting.elapsed_ns;
    if (!job->interval_ns) {
        add_counters(job, UNKNOWN);
        FOR_EACH(run, &job->profile.runs)
            run->elapsed_ns = (int64_t)elapsed_ns.mean;
    }
    counting_explain(&job->counting, &job->profile);
    if (job->profile.out_of_memory)
        return FAIL(error, ENOMEM, "out of memory while writing the report");

    int saved = output_save(&job->output, &job->profile, error);
    int printed = is_perf_layout(job) ? print_report(job, &elapsed_ns, error)
                                      : output_render(&job->output, &job->profile, NULL, error);
    return printed < 0 ? printed : saved;
}
