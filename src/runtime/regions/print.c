/* The report from inside the program: on request, or at exit with SOJOURN_REPORT. */
#include "analysis/imbalance/imbalance.h"
#include "base/destination.h"
#include "base/job.h"
#include "base/number.h"
#include "base/text.h"
#include "render/text/report.h"
#include "runtime/guards/guards.h"
#include "runtime/regions/snapshot.h"
#include "runtime/threads.h"
#include "segment/reader.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

static struct {
    int64_t pid;
    char *pattern;
    struct destination *first; /* That of the process that began, as it was then. */
} at_exit;

/* Inside the runtime: the process so far, read as `sojourn run` would read it. */
static int take_profile(struct profile *profile)
{
    int64_t sampled_ns = clock_now_ns();
    threads_sample_all();
    runtime_lock();
    size_t size = runtime.segment.used;
    runtime_unlock();
    struct segment_header *copy = malloc(size);
    if (!copy)
        return -ENOMEM;

    runtime_lock();
    segment_copy_out(&runtime.segment, copy, size);
    runtime_unlock();
    copy->sampled_ns = sampled_ns;
    struct segment_image image = {copy, size};
    struct segment_frame frame = {.epoch_ns = sane(copy->started_ns), .end_ns = clock_now_ns()};
    segment_read(&image, &frame, profile);
    free(copy);
    profile_find_imbalance(profile);
    return profile->out_of_memory ? -ENOMEM : 0;
}

int sjp_take_profile(struct profile *profile)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_query_refusal(result);
    result = take_profile(profile);
    runtime_leave();
    return result;
}

/* Gives the report as text to free, or NULL when the runtime is off. */
static int make_report(struct style style, char **text)
{
    *text = NULL;
    int result = runtime_enter();
    if (result < 0)
        return runtime_query_refusal(result);

    struct profile profile = {0};
    struct error error;
    size_t size;
    result = take_profile(&profile);
    FILE *stream = result == 0 ? open_memstream(text, &size) : NULL;
    result =
        stream ? render_text(&profile, &(struct view){.style = style}, stream, &error) : -ENOMEM;
    if (stream && fclose(stream) != 0)
        result = -ENOMEM;
    profile_free(&profile);
    runtime_leave();
    return result;
}

int sj_print(FILE *stream)
{
    if (!stream)
        return -EINVAL;
    int saved_errno = errno;
    char *text;
    int result = make_report(style_for_stream(stream), &text);
    if (result == 0 && text && (fputs(text, stream) < 0 || fflush(stream) != 0))
        result = error_result(errno);
    free(text);
    errno = saved_errno;
    return result;
}

int sj_print_lines(sj_line_callback *callback, void *context)
{
    if (!callback)
        return -EINVAL;
    int saved_errno = errno;
    char *text;
    int result = make_report((struct style){0}, &text);
    for (char *rest = text; result == 0 && rest && *rest;)
        callback(strsep(&rest, "\n"), context);
    free(text);
    errno = saved_errno;
    return result;
}

/* A forked child adds its pid, since the file is the parent's. NULL if the path is too long. */
static struct destination *new_destination(void)
{
    struct destination *destination = calloc(1, sizeof(*destination) + PATH_MAX);
    if (!destination)
        return NULL;
    char *path = destination->path = (char *)(destination + 1);
    if (!job_expand_path(at_exit.pattern, getpid(), path, PATH_MAX - sizeof(struct figure))) {
        free(destination);
        return NULL;
    }

    if (getpid() != at_exit.pid && !strstr(at_exit.pattern, "%p"))
        stpcpy(stpcpy(path + strlen(path), "."), format_integer(getpid()).text);
    destination->label = "SOJOURN_REPORT to";
    destination_begin(destination);
    return destination;
}

/* A relative path means the folder in which the program started. */
__attribute__((constructor)) static void note_report_wanted(void)
{
    const char *wanted = secure_getenv("SOJOURN_REPORT");
    if (!wanted || !*wanted)
        return;

    int saved_errno = errno;
    char *folder = *wanted == '/' || strcmp(wanted, "stderr") == 0 ? NULL : getcwd(NULL, 0);
    bool prefixed = folder && !strchr(folder, '%');
    if (asprintf(&at_exit.pattern, "%s%s%s", prefixed ? folder : "", prefixed ? "/" : "", wanted) <
        0)
        at_exit.pattern = NULL;
    free(folder);
    at_exit.pid = getpid();
    if (at_exit.pattern && strcmp(wanted, "stderr") != 0)
        at_exit.first = new_destination();
    errno = saved_errno;
}

/* Gives an errno. */
static int print_and_close(int descriptor)
{
    FILE *stream = fdopen(descriptor, "w");
    int code = stream ? -sj_print(stream) : errno;
    return stream && fclose(stream) != 0 ? errno : code;
}

static int write_report(struct destination *destination, struct error *error)
{
    bool streams = destination_is_stream(destination->path);
    int descriptor = streams ? destination_open_stream(destination, error)
                             : destination_open(destination, error);
    if (descriptor < 0)
        return descriptor;

    int code = print_and_close(descriptor);
    if (code == 0)
        return streams ? 0 : destination_commit(destination, error);
    if (!streams)
        destination_discard(destination);
    return destination_fail(destination, code, error);
}

static void report_to_file(void)
{
    struct destination *destination = getpid() == at_exit.pid ? at_exit.first : new_destination();
    struct error error;
    /* A filter that tolerates our other calls may not tolerate those that replace a file. */
    int result = seccomp_was_tightened()
                     ? FAIL(&error, EPERM, "cannot write SOJOURN_REPORT under seccomp")
                 : destination ? write_report(destination, &error)
                               : FAIL(&error, ENAMETOOLONG, "SOJOURN_REPORT is too long");
    if (result < 0) {
        complain("%s; here it is instead", error.message);
        sj_print(stderr);
    } else if (destination->numbered) {
        complain("another run has written %s meanwhile, so this report is %s", destination->target,
                 destination->path);
    }

    if (destination != at_exit.first)
        free(destination);
}

__attribute__((destructor)) static void report_at_exit(void)
{
    if (!at_exit.pattern || runtime_is_off())
        return;
    /* Under `sojourn run` every program has the library; only those with timers are meant. */
    if (!LOAD(runtime.region_count) && (runtime.segment.shared || getpid() != at_exit.pid))
        return;

    int saved_errno = errno;
    if (strcmp(at_exit.pattern, "stderr") == 0)
        sj_print(stderr);
    else
        report_to_file();
    errno = saved_errno;
}
